"""Gives a project a machine of its own with GPUs, through a stand-in for NVML or for the kernel's AMD driver."""

import subprocess

from harness import REPOSITORY, unshare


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


def with_devices(project, *devices):
    """The words that run a command with these files in `/dev`, and a `/sys/class` of the project's own."""
    machine = project.root.parent / "machine"
    for device in ["null", "urandom", *devices]:
        (machine / "dev" / device).parent.mkdir(parents=True, exist_ok=True)
        (machine / "dev" / device).touch()
    (machine / "class").mkdir(exist_ok=True)
    script = """
        set -e
        for device in null urandom; do mount --bind /dev/$device "$0/dev/$device"; done
        mount --rbind "$0/dev" /dev
        mount --bind "$0/class" /sys/class
        exec "$@"
    """
    return [*unshare("--mount"), "sh", "-c", script, machine]


def install_amd_gpus(project, cards):
    """Each card is a dict that may hold `util`, `used` and `total` in MiB, `procs` as MiB by pid, and `forbidden`;
    also `simds`, `gtt` in MiB, and `part_of`, the index of the card whose UUID it shares.
    Returns the words that run a command on that machine."""
    project.env.update(dict.fromkeys(["CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"]))
    files = {"kfd/kfd/topology/nodes/0/gpu_id": 0, "kfd/kfd/topology/nodes/0/properties": "drm_render_minor 0"}
    for index, card in enumerate(cards):
        # From node 9 on, the order of the names is not that of the numbers.
        node, device = f"kfd/kfd/topology/nodes/{9 + index}", f"drm/renderD{128 + index}/device"
        unique_id = int(project.mark[:12], 16) << 8 | card.get("part_of", index)
        simds = card.get("simds", 416)
        files |= {
            f"{node}/gpu_id": 500 + index,
            f"{node}/properties": f"simd_count {simds}\ndrm_render_minor {128 + index}\nunique_id {unique_id}",
            f"{device}/product_name": "Fake Instinct",
            f"{device}/gpu_busy_percent": card.get("util", 0),
            f"{device}/mem_info_vram_used": card.get("used", 0) << 20,
            f"{device}/mem_info_vram_total": card.get("total", 65536) << 20,
            f"{device}/mem_info_gtt_used": 0,
            f"{device}/mem_info_gtt_total": card.get("gtt", 16384) << 20,
            **{f"kfd/kfd/proc/{pid}/vram_{500 + index}": mib << 20 for pid, mib in card.get("procs", {}).items()},
        }
    for name, value in files.items():
        project.write(f"../machine/class/{name}", f"{value}\n")
    render_nodes = [f"dri/renderD{128 + index}" for index, card in enumerate(cards) if not card.get("forbidden")]
    return with_devices(project, "kfd", *render_nodes)


def change_gpus(project, cards):
    draft = project.root.parent / "nvml/draft"
    draft.write_text(cards)
    draft.rename(project.env["FAKE_NVML_FILE"])
