"""`tune search`, and sweeps that share a folder."""

import json

import pytest

SCORES_ITS_FIRST_VALUE = 'tune report "${1#*=}" 1'


def best(project, *study):
    return json.loads(project.tune("best", *study, "--json").stdout)["trials"][0]["params"]


def test_each_kind_of_range_is_searched_and_more_trials_go_on(project):
    project.write("t.sh", SCORES_ITS_FIRST_VALUE)
    axes = ["lr=log:1e-4:1e-2", "p=uniform:0:1", "n=int:2:8", "w=log_int:8:64", "o=a,b", "e=1e-3,1", "d=cuda:0"]
    for trials in [3, 5]:
        project.tune("search", "--trials", trials, *axes, "--", "sh", "t.sh")
    trials = project.export("t.tune")["trials"]
    assert len(trials) == 5
    for values in [trial["params"] for trial in trials]:
        assert 1e-4 <= values["lr"] <= 1e-2 and 0 <= values["p"] <= 1
        assert values["n"] in range(2, 9) and values["w"] in range(8, 65)
        assert values["o"] in "ab" and values["e"] in [0.001, 1] and values["d"] == "cuda:0"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("search lr=lgo:1e-4:1", "is no range"),
        ("search lr=log:1e-4", "is no range"),
        ("search lr=1e-4:1e-2", "kind of range"),
        ("search lr=log:0:1", "above zero"),
        ("search lr=int:1.5:3", "uniform"),
        ("search lr=0.1", "nothing to search"),
        ("search --trials many lr=1,2", "trials"),
        ("grid lr=log:1e-4:1", "tune search"),
    ],
)
def test_a_bad_range_is_explained(project, arguments, expected):
    assert expected in project.tune(*arguments.split(), "--", "echo", status=2).stderr
    assert list(project.root.iterdir()) == []


def test_a_second_grid_names_a_cell_of_its_own(project):
    project.write("t.sh", SCORES_ITS_FIRST_VALUE)
    project.tune("grid", "lr=10,20", "--", "sh", "t.sh")
    summary = project.tune("grid", "dropout=3,4", "--", "sh", "t.sh").stdout
    assert best(project) == {"dropout": 4}
    assert "--dropout=4" in summary and "--lr" not in summary


def test_grids_searches_and_study_files_keep_out_of_each_others_way(project):
    project.write("t.sh", SCORES_ITS_FIRST_VALUE)
    sweeps = [["grid", "x=5,6"], ["search", "--trials=2", "x=uniform:0:1"], ["search", "--trials=2", "y=uniform:0:1"]]
    for sweep in sweeps * 2:
        project.tune(*sweep, "--", "sh", "t.sh")
    names = ["t.tune", "t-search.tune", "t-search-2.tune"]
    assert {path.name for path in project.root.glob("*.tune")} == set(names)
    assert [len(project.export(name)["trials"]) for name in names] == [2, 2, 2]
    assert best(project, "t.tune") == {"x": 6} and list(best(project, "t-search-2.tune")) == ["y"]

    project.write("u.toml", "command = 'true'")
    project.write("u.sh", "")
    project.tune("grid", "x=1", "--", "sh", "u.sh")
    assert (project.root / "u-grid.tune").exists() and not (project.root / "u.tune").exists()


def test_the_only_study_of_a_folder_need_not_be_named(project):
    assert "this folder has none" in project.tune("status", status=2).stderr
    project.write("pyproject.toml", "[tool.x]\ncommand = 'no study'")
    project.write("t.sh", 'echo "got $1"; ' + SCORES_ITS_FIRST_VALUE)
    project.write("a.toml", "command = 'sh t.sh'\nmode = 'grid'\ndir = 'out'\n[space]\nx = [1, 2]")
    project.tune("run")
    project.tune("--fresh")
    assert best(project) == {"x": 2}
    assert "got --x=2" in project.tune("logs", 1).stdout
    assert "[STUDY] <TRIAL>" in project.tune("logs", "--help").stdout
    project.tune("grid", "x=1", "--", "sh", "t.sh")
    assert "name one of them: a.toml t.tune" in project.tune("best", status=2).stderr


@pytest.mark.parametrize("line", ["x=1,2 hub_token=hf_abcdef123 -- true", "-- true -m x=1,2 hub.token=hf_abcdef123"])
def test_a_secret_on_the_line_is_not_exported(project, line):
    project.tune("grid", *line.split())
    assert "hf_abcdef123" not in project.tune("export").stdout
