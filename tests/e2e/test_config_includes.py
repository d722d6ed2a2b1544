"""A run's copy of the base config finds the files that the base includes."""

import json
import subprocess
import sys

# It follows `_BASE_` from the folder of the file that names it, as Detectron2 does.
INCLUDING = """
import os, sys, tune_client, yaml
def load(path):
    own = yaml.safe_load(open(path))
    inherited = load(os.path.join(os.path.dirname(path), own["_BASE_"])) if "_BASE_" in own else {}
    return {**inherited, **own}
config = load(os.path.abspath(sys.argv[1]))
tune_client.finish(config["lr"] + config["near"] + config["far"])
"""
COMPOSING = """
import os, sys, hydra, tune_client
folder, name = os.path.split(sys.argv[1])
with hydra.initialize_config_dir(folder, version_base=None):
    config = hydra.compose(name)
tune_client.finish(config.lr + config.model.width + config.model.head.depth)
"""


def run_study(project, script, base):
    project.write("train.py", script)
    command = json.dumps([sys.executable, "train.py"])
    config = f"args.config = {{ base = '{base}', arg = '{{value}}' }}"
    project.write("study.toml", f"command = {command}\nmode = 'grid'\n{config}\nspace.lr = [2]")
    project.tune("study.toml")
    return [run["score"] for run in project.runs()]


def test_relative_includes_are_found_by_a_run_and_by_the_pasted_command(project):
    project.write("configs/coco/mask/base.yaml", "_BASE_: near.yaml\nlr: 1")
    project.write("configs/coco/mask/near.yaml", "_BASE_: '../../common/far.yaml'\nnear: 10")
    project.write("configs/common/far.yaml", "far: 100")
    assert run_study(project, INCLUDING, "configs/coco/mask/base.yaml") == [112]
    shown = project.tune("show", "study.toml", 0).stdout.splitlines()
    line = next(line for line in shown if "TUNE_DIR=" in line)
    subprocess.run(line, shell=True, check=True, cwd=project.root, env=project.environment())


def test_hydra_finds_the_groups_of_a_defaults_list(project):
    project.write("conf/config.yaml", "defaults:\n  - model: small\n  - _self_\nlr: 1")
    project.write("conf/model/small.yaml", "defaults:\n  - head: deep\nwidth: 10")
    project.write("conf/model/head/deep.yaml", "depth: 100")
    assert run_study(project, COMPOSING, "conf/config.yaml") == [112]
