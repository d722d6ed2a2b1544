"""`python -m tune_client module:function`."""

import json

import pytest
from scripted import python


@pytest.fixture
def call(tmp_path):
    (tmp_path / "job.py").write_text("import json\ndef echo(**given): print(json.dumps(given))\nscore = lambda: 1.5\n")
    (tmp_path / "broken.py").write_text("import a_missing_dependency\n")
    return lambda *words, **options: python("-m", "tune_client", *words, cwd=tmp_path, **options)


def test_outside_tune_the_arguments_are_the_keywords(call):
    done = call("job:echo", "--lr=0.00001", "--n", "-3", "--task=a b", "--on", "--no-off", "--widths", "64", "32")
    assert json.loads(done.stdout) == {"lr": 1e-5, "n": -3, "task": "a b", "on": True, "off": False, "widths": [64, 32]}
    assert call("job:score").stdout == "1.5\n"


def test_the_parameters_keep_their_types_and_other_options_are_added(call, tmp_path):
    (tmp_path / "params.json").write_text('{"version": "1.10", "lr": 0.5}')
    done = call("job:echo", "lr=0.5", "--version=1.10", "--device=cpu", TUNE_PARAMS=str(tmp_path / "params.json"))
    assert json.loads(done.stdout) == {"version": "1.10", "lr": 0.5, "device": "cpu"}


def test_an_option_edited_in_a_pasted_command_takes_effect(call, tmp_path):
    (tmp_path / "params.json").write_text('{"task": "walk", "lr": 0.5, "widths": [64]}')
    done = call("job:echo", "--task=run", "--lr=1", "--widths", "64", TUNE_PARAMS=str(tmp_path / "params.json"))
    assert json.loads(done.stdout) == {"task": "run", "lr": 1, "widths": [64]}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "usage: python -m tune_client"),
        (["job.py"], "expected MODULE:FUNCTION"),
        (["job.py:echo"], "leave out the `.py`"),
        (["jobs.sac:echo"], "no module `jobs.sac`"),
        (["job:eco"], "module `job` has no function `eco`"),
        (["job:echo", "0.1"], "expected --NAME=VALUE, not `0.1`"),
    ],
)
def test_bad_usage_is_explained(call, words, message):
    assert message in call(*words, status=2).stderr


def test_a_missing_import_inside_the_module_keeps_its_traceback(call):
    assert "No module named 'a_missing_dependency'" in call("broken:main", status=1).stderr
