"""Plays the coordinator to a real agent, so that a test can order events exactly and see every message."""

import base64
import json
import subprocess
import sys
import threading

from harness import PATIENCE, TUNE

NEVER = 10 * PATIENCE


def duration(seconds):
    return {"secs": int(seconds), "nanos": round(seconds % 1 * 1e9)}


def attempt(run, number=1):
    return {"run": run, "number": number}


def text(word):
    """A literal, or a list of literals and `{"hole": ...}`."""
    pieces = [word] if isinstance(word, str) else word
    return [{"literal": piece} if isinstance(piece, str) else piece for piece in pieces]


def shell(script):
    return ["sh", "-c", script]


def python(script):
    return [sys.executable, "-S", "-c", script]


def resources(**given):
    idle = {"utilization": 20, "memory": 10, "processes": None, **given.pop("idle", {})}
    return {"gpus": "auto", "runs_per_gpu": 1, "gpus_per_run": 1, "parallel": None, "mask": True, "idle": idle, **given}


class Agent:
    def __init__(self, project, env=None, wrapper=()):
        self.project = project
        self.process = subprocess.Popen(
            [*wrapper, TUNE, "__agent"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=project.environment(env)
        )
        project.started.append(self.process)
        self.messages = []
        self.reading = threading.Event()
        self.reading.set()
        self.closed = self.checkpoints = False
        self.changed = threading.Condition()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self.reading.wait()
            if line.strip():
                message = json.loads(line)
                with self.changed:
                    self.messages.append((message, None) if isinstance(message, str) else message.popitem())
                    self.changed.notify_all()
        with self.changed:
            self.closed = True
            self.changed.notify_all()

    def send(self, message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def setup(self, grace=NEVER, orphan_grace=0.1, stagger=0, lease=None, **given):
        setup = {
            "host": "here",
            "root": str(self.project.root),
            "study_dir": "study.tune",
            "owner_token": None,
            "resources": resources(parallel=4),
            "reports": "socket",
            "checkpoints": False,
            "grace": duration(grace),
            "orphan_grace": duration(orphan_grace),
            "stagger": duration(stagger),
            "lease": lease and duration(lease),
        }
        self.checkpoints = given.get("checkpoints", False)
        self.send({"setup": {**setup, **given}})
        return self

    def start(self, run, argv, number=1, next_check=None, env=None, workdir=None, prepare=None, params=None, **given):
        launch = {
            "trial": run,
            "seed": 7,
            "folder": f"runs/{run}",
            "argv": [text(word) for word in argv],
            "env": {name: text(value) for name, value in (env or {}).items()},
            "workdir": workdir and text(workdir),
            "prepare": prepare and [text(word) for word in prepare],
            "params": params or {},
        }
        start = {"attempt": attempt(run, number), "launch": launch, "next_check": next_check}
        self.send({"start": {**start, "study": "this", "resume": self.checkpoints and number > 1, **given}})

    def answer(self, run, decision, next_check=None):
        self.send({"answer": {"attempt": attempt(run), "decision": decision, "next_check": next_check}})

    def all(self, kind):
        return [body for found, body in list(self.messages) if found == kind]

    def wait(self, kind, wanted=lambda body: True):
        """The first message of this kind that is wanted, past or to come."""
        seen = 0
        with self.changed:
            while True:
                for found, body in self.messages[seen:]:
                    if found == kind and wanted(body):
                        return body
                seen = len(self.messages)
                assert not self.closed and self.changed.wait(PATIENCE), f"no {kind} after {self.messages[-9:]}"

    def started(self, run, number=1):
        return self.wait("started", lambda body: body[0] == attempt(run, number))[1]

    def ended(self, run, number=1):
        return self.wait("ended", lambda body: body[0] == attempt(run, number))[1]

    def asked(self, run, step):
        self.wait("reports", lambda b: b["asks"] and b["attempt"]["run"] == run and b["reports"][-1][0] == step)

    def run(self, run, argv, number=1, **given):
        self.start(run, argv, number, **given)
        return self.ended(run, number)

    def reports(self, run, number=1):
        batches = [body["reports"] for body in self.all("reports") if body["attempt"] == attempt(run, number)]
        return [report for batch in batches for report in batch]

    def sent_log(self, run):
        return b"".join(base64.b64decode(piece) for sender, piece in self.all("log") if sender["run"] == run)

    def folder(self, run):
        return self.project.root / "study.tune/runs" / str(run)

    def log(self, run):
        path = self.folder(run) / "output.log"
        return path.read_text(errors="replace") if path.exists() else ""

    def close(self):
        self.process.stdin.close()
        return self.process.wait(PATIENCE)
