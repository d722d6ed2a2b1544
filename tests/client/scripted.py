"""The other end of the client's socket, with replies that a test chooses."""

import json
import os
import socketserver
import subprocess
import sys
import tempfile
import textwrap
import threading

from harness import PATIENCE, REPOSITORY

# Set this to try the client on another interpreter, such as the oldest that it supports.
PYTHON = os.environ.get("TUNE_TEST_CLIENT_PYTHON", sys.executable)
RANKS = ("RANK", "LOCAL_RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "PMI_RANK")


def python(*arguments, cwd=None, status=0, interpreter=PYTHON, **variables):
    """Runs Python with the client on its path, outside any study unless `variables` say otherwise."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("TUNE_", *RANKS))}
    done = subprocess.run(
        [interpreter, *arguments],
        cwd=cwd,
        env={**inherited, "PYTHONPATH": str(REPOSITORY / "python-client"), **variables},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def go_on(request):
    return {"decision": "continue", "step": request.get("step"), "next_check": 0}


class Lines(socketserver.StreamRequestHandler):
    def handle(self):
        lines = []
        self.server.connections.append(lines)
        for line in self.rfile:
            request = json.loads(line)
            lines.append(request)
            if request.get("reply") is False:
                continue
            reply = self.server.answer(request)
            if reply is None:
                return
            try:
                self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode() + b"\n")
            except BrokenPipeError:
                return


def converse(script, answer=go_on, **options):
    """Runs `script` against `answer(request)`, which returns a reply, raw bytes, or None to hang up.

    The result also has `connections`, each a list of the requests on it, and all of them as `requests`.
    """
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        socketserver.ThreadingUnixStreamServer(f"{folder}/socket", Lines, bind_and_activate=False) as server,
    ):
        server.answer, server.connections, server.request_queue_size = answer, [], 64
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            code = "from tune_client import *\n" + textwrap.dedent(script)
            done = python("-c", code, TUNE_SOCKET=server.server_address, **options)
        finally:
            server.shutdown()
    done.connections = server.connections
    done.requests = [request for lines in server.connections for request in lines]
    return done
