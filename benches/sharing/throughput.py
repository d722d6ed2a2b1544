"""What `runs_per_gpu = "auto"` and the sharing of cores gain on small PyTorch runs. It needs one idle GPU.

python benches/sharing/throughput.py target/release/tune
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

AUTO = '"auto"'
ENDLESS = 10**12
# The libraries' own default, which every run had for itself.
ALL_CORES = f"env.OMP_NUM_THREADS = {len(os.sched_getaffinity(0))}"


@dataclass
class Outcome:
    """Steps per second, over the whole time and over its last part."""

    overall: float
    settled: float


def measure(tune: str, name: str, keys: list[str], seconds: int, steps: int = ENDLESS) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder) / "study.toml"
        command = f"{sys.executable} {Path(__file__).resolve().with_name('train.py')} --steps={steps}"
        head = [f"command = '{command}'", "mode = 'grid'", f"space.repeat = {[*range(99)]}", "space.width = [64, 256]"]
        study.write_text("\n".join(head + keys))
        began = time.time()
        process = subprocess.Popen([tune, study], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        time.sleep(seconds)
        process.send_signal(signal.SIGINT)
        printed = process.communicate()[0]
        lines = [line.split() for path in Path(folder).rglob("times") for line in path.read_text().splitlines()]
        status = json.loads(subprocess.check_output([tune, "status", study, "--json"]))

    def rate(since: float) -> float:
        return sum(int(steps) for at, steps in lines if since < float(at) - began <= seconds) / (seconds - since)

    outcome = Outcome(overall=rate(0), settled=rate(seconds * 0.6))
    slots = [line.split()[1] for line in printed.splitlines() if line.split()[:1] == ["Using"]]
    print(
        f"{name:36} {outcome.overall:8.0f} steps/s over {seconds} s, {outcome.settled:8.0f} at the end; "
        f"slots {' '.join(slots)}; {status['run_counts']['failed']} failed",
        flush=True,
    )
    if not lines or process.returncode != 128 + signal.SIGINT:
        sys.exit(printed)
    return outcome


def main(tune: str) -> None:
    lone = measure(tune, "1 run on the GPU", [], 25)
    # Each run takes half a minute when it is alone, so that slots turn over.
    steps = int(30 * lone.settled)
    measure(tune, "auto", [f"resources.runs_per_gpu = {AUTO}"], 130, steps)
    for runs in (4, 16):
        measure(tune, f"{runs} runs on the GPU", [f"resources.runs_per_gpu = {runs}"], 30)
    measure(tune, "4 runs on the GPU, all cores each", ["resources.runs_per_gpu = 4", ALL_CORES], 30)
    measure(tune, "8 runs on CPUs", ["resources.gpus = 'none'"], 20)
    measure(tune, "8 runs on CPUs, all cores each", ["resources.gpus = 'none'", ALL_CORES], 25)
    # The first run leaves room for more, and the later ones do not.
    large = [f"resources.runs_per_gpu = {AUTO}", "space.ballast = [10, 55, 56]"]
    measure(tune, "auto, runs of 10 to 56% of memory", large, 55, steps // 2)


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]))
