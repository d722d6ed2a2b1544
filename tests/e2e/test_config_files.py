"""`[args] config`: each run's copy, as PyYAML, OmegaConf, json and tomllib read it."""

import json
import subprocess
import sys
import tomllib

import pytest
import yaml
from omegaconf import OmegaConf

BASE = """
# Shared by both networks.
defaults: &defaults
  eps: 1e-8
  schedule: {warmup: 1:30, kind: no}
  note: >
    two lines, [and]
    brackets
actor:
  <<: *defaults
  lr: &lr 3e-4  # the actor's
  hidden:
  - 64
  - 64
critic: *defaults
peak: *lr
name: run-${actor.lr}
label:
out: ???
seed: 1
"""
AWKWARD = "no: #1, \"x\" 'y' \\ \n é \x85 1e3"
# It fails on any argument but the config's, and scores a number from that file.
TRAIN = """
import json, os, re, sys, tune_client
[path] = sys.argv[1:]
text = open(path.removeprefix("--config=")).read()
open(os.environ["TUNE_DIR"] + "/seen", "w").write(text)
tune_client.finish(float(re.search(r"lr\\W+(?:lr )?([\\d.]+)", text)[1]))
"""


def write_study(project, space, base="base.yaml", text=BASE):
    project.write("train.py", TRAIN)
    project.write(base, text)
    command = json.dumps([sys.executable, "-S", "train.py"])
    project.write("study.toml", f"command = {command}\nmode = 'grid'\nargs.config.base = '{base}'\n[space]\n{space}")


def seen(project):
    return [(project.root / run["dir"] / "seen").read_text() for run in project.runs()]


def test_a_copy_differs_from_its_base_only_in_the_parameters(project):
    write_study(
        project,
        f"""'actor.lr' = [1e-5, 0.5]
        'actor.hidden' = {{ value = [8] }}
        'actor.schedule.kind' = true
        'critic.eps' = {{ expr = "if(actor.lr > 0.1, none, 1e-9)" }}
        label = {json.dumps(AWKWARD)}
        out = "{{tune.dir}}/out"
        [seeds]
        values = [7]
        """,
    )
    project.tune("study.toml")
    readers = [yaml.safe_load, lambda text: OmegaConf.to_container(OmegaConf.create(text))]
    for run, text, lr, eps in zip(project.runs(), seen(project), [1e-5, 0.5], [1e-9, None], strict=True):
        for read in readers:
            # Going through JSON gives every alias its own copy.
            expected = json.loads(json.dumps(read(BASE)))
            expected["actor"].update(lr=lr, hidden=[8])
            expected["actor"]["schedule"]["kind"] = True
            expected["critic"]["eps"] = eps
            expected.update(peak=lr, label=AWKWARD, out=str(project.root / run["dir"] / "out"), seed=7)
            assert read(text) == expected
        assert OmegaConf.create(text).name == f"run-{lr}" and "# the actor's" in text


@pytest.mark.parametrize(
    ("base", "text", "read"),
    [
        ("base.json", '{"optim": {"lr": 1e-3, "eps": 1e-8}, "name": null}', json.loads),
        ("base.toml", "name = 'a'\n[optim]\nlr = 1e-3\neps = 1e-8\n", tomllib.loads),
    ],
)
def test_json_and_toml(project, base, text, read):
    write_study(project, f"'optim.lr' = [0.25]\nname = {json.dumps(AWKWARD)}", base, text)
    project.tune("study.toml")
    assert [read(text) for text in seen(project)] == [{"optim": {"lr": 0.25, "eps": 1e-8}, "name": AWKWARD}]


def test_the_pasted_command_gets_a_copy_of_its_own_and_follows_an_edit_of_the_base(project):
    write_study(project, "'actor.lr' = [0.5]\nout = '{tune.dir}/out'")
    project.tune("study.toml")

    def paste():
        line = next(line for line in project.tune("best", "study.toml").stdout.splitlines() if "train.py" in line)
        subprocess.run(line, shell=True, check=True, cwd=project.root, env=project.environment())
        [folder] = (project.root / "study.tune/reruns").iterdir()
        copy = yaml.safe_load((folder / "seen").read_text())
        assert copy["actor"]["lr"] == 0.5 and copy["out"] == str(folder / "out")
        return line, copy

    assert "Shared by" not in paste()[0]
    project.write("base.yaml", BASE.replace("3e-4", "0.1").replace("Shared by", "For"))
    project.tune("study.toml")
    assert not project.runs()[0]["outdated"]
    project.write("base.yaml", BASE.replace("seed: 1", "seed: 2"))
    assert "args.config seed: changed" in project.tune("study.toml", status=2).stderr
    project.tune("study.toml", "--accept-changes")
    assert paste()[1]["seed"] == 2


def test_a_confirmation_sets_the_seed_and_needs_no_base_beside_the_study(project):
    write_study(project, "'actor.lr' = [0.5]")
    project.tune("study.toml")
    (project.root / "base.yaml").unlink()
    project.tune("confirm", "study.tune", "--seeds", "2")
    folders = (project.root / "study.tune/runs").iterdir()
    assert len({yaml.safe_load((folder / "seen").read_text())["seed"] for folder in folders}) == 3


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ("'actor.rl' = 1", "did you mean `actor.lr`?"),
        ("hidden = 1", "did you mean `actor.hidden`?"),
        ("critic = 1", "`critic` is a whole table in base.yaml"),
        ("'actor.hidden' = 1\n'actor.hidden.0' = 2", "would set the same value"),
        ("[seeds]\nname = 'trainer.seed'", "`[seeds] name` is the seed's path"),
    ],
)
def test_a_path_that_the_base_lacks_is_an_error(project, space, message):
    write_study(project, space)
    assert message in project.tune("study.toml", status=2).stderr


def test_a_parameter_with_its_own_arg_stays_an_argument(project):
    write_study(
        project, "gap = { choice = [0.5], arg = '' }\nsteps = { value = 3, arg = '-n {value}' }\npeak.expr = 'gap'"
    )
    line = project.tune("study.toml", "--dry-run").stdout.strip()
    assert line.endswith('/tune-config/base.yaml -n 3  # {"gap":0.5,"steps":3,"peak":0.5}')


def test_every_line_of_a_dry_run_shows_its_values(project):
    project.write("study.toml", "command = 'python3 x.py'\nmode = 'grid'\nargs.style = 'none'\nspace.x = [2, 3]")
    lines = project.tune("study.toml", "--dry-run").stdout.splitlines()
    assert lines == [f'python3 x.py  # {{"x":{value}}}' for value in (2, 3)]


@pytest.mark.parametrize(("name", "read"), [("yaml", yaml.safe_load), ("json", json.loads), ("toml", tomllib.loads)])
def test_the_best_config_is_the_base_with_the_winner_in_it(project, name, read):
    space = "gap = { choice = [0.25], arg = '' }\nlr.expr = '1 - gap'\n'layers.1.width' = [8]"
    write_study(project, space, text="lr: 0.1\nlayers:\n- width: 1\n- width: 2\nname: x")
    project.tune("study.toml")
    best = project.tune("best", "study.toml", "--format", name)
    assert read(best.stdout) == {"lr": 0.75, "layers": [{"width": 1}, {"width": 8}], "name": "x"}
    assert not best.stderr
