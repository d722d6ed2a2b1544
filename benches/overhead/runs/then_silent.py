"""Reports ten times. The last trial first waits, in silence, for as long as the file `silent` exists."""

import json
import os
import random
import sys
import time
from pathlib import Path

if int(os.environ["TUNE_TRIAL"]) == int(sys.argv[1]) - 1:
    Path("silent").touch()
    while Path("silent").exists():
        time.sleep(0.2)

for step in range(1, 11):
    if "TUNE_SOCKET" in os.environ:
        from tune_client import report

        report(random.random(), step)
    else:
        print(json.dumps([random.random(), step]), flush=True)
        if input() == "prune":
            break
