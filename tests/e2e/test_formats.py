"""Study directories of every released format, and the schema that describes today's."""

import json
import shutil

import jsonschema
import pytest
from harness import REPOSITORY

# A folder's name begins with its format.
FORMATS = REPOSITORY / "tests/fixtures/formats"
FIXTURES = sorted(FORMATS.glob("[0-9]*"))


def format_of(fixture):
    return int(fixture.name.split("-")[0])


LATEST = max(map(format_of, FIXTURES))


def lay_out(project, fixture):
    shutil.copytree(fixture, project.root, dirs_exist_ok=True)
    (project.root / "stored").rename(project.root / "study.tune")


def assert_within(expected, found):
    """Later releases may add fields."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_within(value, found[key])
    elif isinstance(expected, list):
        assert len(expected) == len(found)
        for one, other in zip(expected, found, strict=True):
            assert_within(one, other)
    else:
        assert expected == found


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_each_released_format_opens_whole_and_goes_on(project, fixture):
    lay_out(project, fixture)
    expected = json.loads((fixture / "export.json").read_text())
    assert_within(expected, project.export())
    assert "training" in project.tune("logs", "study.toml", expected["best"]).stdout

    journal = project.root / "study.tune/journal.jsonl"
    before = journal.read_text().splitlines()
    assert json.loads(before[0]) == {"format": format_of(fixture)}, "reading must change nothing"

    wanted = len(expected["trials"]) + 2
    if expected["mode"] == "pbt":
        for x in (1, 2):
            project.tune("fork", "study.toml", expected["best"], f"x={x}", "--max-step", 30)
    else:
        superseded = journal.read_text().count('"trial_superseded"')
        project.tune("study.toml", "--set", f"trials={wanted - superseded}")
    after = journal.read_text().splitlines()
    assert json.loads(after[0]) == {"format": LATEST}
    if format_of(fixture) == LATEST:
        assert after[: len(before)] == before
    else:
        assert journal.with_name(f"journal.format-{format_of(fixture)}.jsonl").read_text().splitlines() == before
    trials = project.export()["trials"]
    assert len(trials) == wanted
    assert all(trial["state"] in ("completed", "pruned", "failed") for trial in trials)
    stored = [trial["params"] for trial in expected["trials"]]
    assert stored == [trial["params"] for trial in trials[: len(stored)]]


def test_the_latest_fixtures_have_every_event_and_new_lines_follow_the_schema(project):
    schema = json.loads((REPOSITORY / "proto/journal.schema.json").read_text())
    journals = [fixture / "stored/journal.jsonl" for fixture in FIXTURES if format_of(fixture) == LATEST]
    stored = [json.loads(line) for journal in journals for line in journal.read_text().splitlines()[1:]]
    events = {event if isinstance(event, str) else next(iter(event)) for _, event in stored}
    forms = schema["$defs"]["Event"]["oneOf"]
    assert events == {name for form in forms for name in form.get("required") or form.get("enum") or [form["const"]]}

    lay_out(project, FORMATS / "2")
    project.tune("study.toml", "--set", "trials=14")
    project.tune("study.toml", "--set", "dir=new.tune")
    validator = jsonschema.Draft202012Validator(schema)
    for line in stored:
        validator.validate(line)
    for directory in ("study.tune", "new.tune"):
        lines = [json.loads(line) for line in (project.root / directory / "journal.jsonl").read_text().splitlines()]
        assert lines[0] == {"format": LATEST}
        for line in lines:
            validator.validate(line)


def test_a_study_of_format_1_goes_on_keeping_the_first_report_of_a_step(project):
    lay_out(project, FIXTURES[0])
    project.write("train.sh", "echo step 1 reward 2; echo step 1 reward 12")
    pattern = r"metric.pattern='step (?<step>\d+) reward (?<reward>\d+)'"
    project.tune("study.toml", "--set", "trials=14", "--set", pattern, "--accept-changes")
    assert project.export()["trials"][-1]["score"] == 2
