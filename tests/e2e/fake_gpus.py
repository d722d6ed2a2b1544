"""Gives a project a machine of its own with GPUs, through a stand-in for NVML."""

import subprocess

from harness import REPOSITORY


def install_gpus(project, cards, *flags):
    """`cards` and `flags` are as `tests/fixtures/fake_nvml.c` describes them."""
    folder = project.root.parent / "nvml"
    folder.mkdir()
    source = REPOSITORY / "tests/fixtures/fake_nvml.c"
    subprocess.run(["cc", "-shared", "-fPIC", *flags, "-o", folder / "libnvidia-ml.so.1", source], check=True)
    project.env.update(
        LD_LIBRARY_PATH=str(folder),
        FAKE_NVML_FILE=str(folder / "cards"),
        FAKE_NVML_MACHINE=project.mark,
        CUDA_VISIBLE_DEVICES=None,
        CUDA_DEVICE_ORDER=None,
    )
    change_gpus(project, cards)


def change_gpus(project, cards):
    draft = project.root.parent / "nvml/draft"
    draft.write_text(cards)
    draft.rename(project.env["FAKE_NVML_FILE"])
