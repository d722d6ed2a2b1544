"""A search whose runs each wait until a test lets them go, for the tests that steer a running study."""

import json

from harness import wait_until

SCRIPT = """
    tune report "$1" 1
    echo "$* ${CUDA_VISIBLE_DEVICES-}" >"$GATE/$TUNE_TRIAL.new"
    mv "$GATE/$TUNE_TRIAL.new" "$GATE/$TUNE_TRIAL-$TUNE_SEED-$TUNE_ATTEMPT.up"
    until [ -e "$GATE/go" ] || [ -e "$GATE/go-$TUNE_TRIAL" ]; do sleep 0.05; done
    tune report "$1" 2
"""


class GatedSearch:
    def __init__(self, project, trials=4, tables="[resources]\nparallel = 2\n"):
        self.project, self.gate = project, project.root.parent / "gate"
        self.gate.mkdir()
        project.write("train.sh", SCRIPT)
        seeds = "" if "[seeds]" in tables else 'seeds = { count = 1, name = "" }\n'
        self.path = project.write(
            "study.toml",
            f'command = "sh train.sh"\ntrials = {trials}\nargs.style = "{{value}}"\nenv.GATE = "{self.gate}"\n'
            f"{seeds}[space]\nx = {{ uniform = [0, 1] }}\n{tables}",
        )

    def edit(self, old, new):
        assert old in self.path.read_text()
        self.path.write_text(self.path.read_text().replace(old, new))

    def wait_for_starts(self, count):
        """The arguments and the mask of each attempt so far, by trial."""
        wait_until(lambda: len(list(self.gate.glob("*.up"))) >= count, f"{count} attempts")
        return {int(path.name.split("-")[0]): path.read_text().split() for path in sorted(self.gate.glob("*.up"))}

    def release(self, trial=None):
        (self.gate / ("go" if trial is None else f"go-{trial}")).touch()

    def status(self):
        return json.loads(self.project.tune("status", "study.toml", "--json").stdout)

    def outcomes(self):
        return [(run["state"], run["attempts"]) for run in self.project.runs()]
