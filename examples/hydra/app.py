"""A Hydra application that knows nothing of tune. It writes the config that it was given to its output folder."""

import json
import logging
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf


@hydra.main(version_base=None, config_path=".", config_name="config")
def main(config: DictConfig) -> None:
    logging.info("job %d trains layers %s at lr %g", config.job, config.model.layers, config.optim.lr)
    output = Path(HydraConfig.get().runtime.output_dir)
    (output / "result.json").write_text(json.dumps(OmegaConf.to_container(config, resolve=True)))


if __name__ == "__main__":
    main()
