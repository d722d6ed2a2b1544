"""The winner's files, `keep`, `clean`, `extend`, `fork` and populations, on this machine."""

import json
from pathlib import Path

import pytest
from resumable import POPULATION, SEARCH, TRAIN, model_in, scheduled_weight, write_study

FORGETFUL = TRAIN.replace("checkpoint.exists()", "False")


def best(project):
    return json.loads(project.tune("best", "study.toml", "--json").stdout)


def folder(project, trial):
    return project.root / f"study.tune/runs/trial-{trial}-seed-0"


def with_checkpoints(project):
    return [trial for trial in range(4) if (folder(project, trial) / "checkpoint-last").exists()]


@pytest.fixture
def searched(project):
    write_study(project, SEARCH)
    assert "study.tune/runs/trial-0-seed-0" in project.tune("study.toml").stdout
    return project


def test_an_extension_is_one_curve_in_one_folder_and_ranks_first(searched):
    assert "must be above" in searched.tune("extend", "--max-step", 6, status=2).stderr
    searched.tune("extend", "study.toml", "--max-step", 9, "--trial", 3)
    assert [trial["id"] for trial in best(searched)["trials"]] == [3, 0, 1, 2]
    assert searched.runs()[3]["reports"] == [[step, step] for step in range(1, 10)]
    winner = Path(searched.tune("best", "--dir").stdout.strip())
    assert winner == (searched.root / "study.tune/best").resolve() == folder(searched, 3)
    assert model_in(winner) == [9, 9]
    assert "of disk" in searched.tune("status").stdout


def test_a_fork_shares_no_file_with_its_parent_and_its_confirmation_replays_both(searched):
    (folder(searched, 1) / "latest").symlink_to(folder(searched, 1) / "checkpoint-last")
    assert "nothing to train" in searched.tune("fork", "study.toml", 1, "lr=9", status=2).stderr
    searched.tune("fork", "study.toml", 1, "lr=9", "--max-step", 8)
    assert (model_in(folder(searched, 1)), model_in(folder(searched, 4))) == ([6, 18], [8, 36])
    assert (folder(searched, 4) / "latest").resolve() == folder(searched, 4) / "checkpoint-last"

    searched.tune("confirm", "study.toml", "--top", 1, "--seeds", 1)
    fork = best(searched)["trials"][0]
    assert (fork["origin"], fork["parent"], fork["confirmed"]["mean"]) == ("fork", {"trial": 1, "step": 6}, 36)
    assert [(phase["step"], phase["params"]) for phase in fork["schedule"]] == [(0, {"lr": 3}), (6, {"lr": 9})]


def test_a_script_that_begins_again_is_caught_and_the_result_stays(project):
    write_study(project, SEARCH.replace("trials = 4", "trials = 1"), FORGETFUL)
    project.tune("study.toml")
    assert "from step 6, but reported step 1" in project.tune("extend", "--max-step", 9, status=1).stderr
    assert (best(project)["trials"][0]["score"], len(project.runs()[0]["reports"])) == (24, 6)
    assert model_in(folder(project, 0)) == [6, 24]


def test_a_fork_whose_checkpoint_is_gone_fails_and_never_trains_from_scratch(searched):
    folder(searched, 0).rename(searched.root / "elsewhere")
    assert "is gone" in searched.tune("fork", "study.toml", 0, "--max-step", 9, status=1).stderr
    assert best(searched)["best"] == 0


def test_keep_deletes_the_named_files_of_the_losers(project):
    write_study(project, SEARCH + 'run.keep = { top = 2, files = ["checkpoint-*"] }')
    project.tune("study.toml")
    assert with_checkpoints(project) == [0, 1]


def test_clean_spares_logs_and_all_that_a_link_leads_to(searched):
    outside = searched.write("data/weights.pt", "mine")
    (folder(searched, 3) / "data").symlink_to(outside.parent)
    (folder(searched, 3) / "it's $(odd)\n.pt").write_text("")
    (folder(searched, 3) / "events.out.tfevents.1").write_text("")
    listed = searched.tune("clean", "--files", "*", "--dry-run").stdout
    assert "trial-3-seed-0/checkpoint-last/model.json" in listed and with_checkpoints(searched) == [0, 1, 2, 3]

    searched.tune("clean", "--top", 1, "--files", "*", "--files", "data/*")
    assert (with_checkpoints(searched), outside.read_text()) == ([0], "mine")
    left = {path.name for path in folder(searched, 3).glob("[!.]*")}
    assert left == {"output.log", "params.json", "events.out.tfevents.1"}
    assert "not inside" in searched.tune("clean", "--files", "../*", status=2).stderr


@pytest.mark.parametrize(
    "script", [TRAIN, TRAIN.replace('int(os.environ["TUNE_STOP_STEP"])', "1000")], ids=["stops", "runs on"]
)
def test_a_populations_best_model_is_the_one_that_its_schedule_makes(project, script):
    write_study(project, POPULATION + "resources.parallel = 2", script)
    project.tune("study.toml")
    finished = [trial for trial in project.export()["trials"] if trial["state"] == "completed"]
    assert len(finished) == 4 and any(trial["parent"] for trial in finished)
    for trial in finished:
        assert model_in(Path(trial["runs"][0]["dir"])) == [18, pytest.approx(scheduled_weight(trial, 18))]
    assert not list(project.root.glob("study.tune/runs/*.saved-*"))
