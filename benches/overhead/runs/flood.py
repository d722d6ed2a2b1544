"""Waits for the file `go`, then reports as fast as it can for so many seconds."""

import os
import sys
import time
from pathlib import Path

from tune_client import report

Path(f"ready-{os.getpid()}").touch()
while not (Path("go").exists() and Path("go").read_text()):
    time.sleep(0.1)

end, step = float(Path("go").read_text()) + int(sys.argv[1]), 0
while time.time() < end:
    step += 1
    report(step / 7, step)
with Path("counts").open("a") as file:
    print(step, file=file)
