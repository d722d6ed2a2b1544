"""Times round trips of a report's JSON between two Python processes."""

import json
import os
import socket
import sys
import time
from pathlib import Path

ours, theirs = socket.socketpair()
if os.fork() == 0:
    ours.close()
    for line in theirs.makefile("rb"):
        theirs.sendall(json.dumps({"decision": "continue", "step": json.loads(line)["step"]}).encode() + b"\n")
    sys.exit()

replies, times = ours.makefile("rb"), []
for step in range(int(sys.argv[1])):
    began = time.perf_counter()
    ours.sendall(json.dumps({"type": "report", "reward": 0.5, "step": step}).encode() + b"\n")
    json.loads(replies.readline())
    times.append((time.perf_counter() - began) * 1e6)
Path("times").write_text(" ".join(map(str, times)))
