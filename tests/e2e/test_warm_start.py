"""`warm_start`: what a new study takes from an old one, and how a path that leads nowhere is met."""

import shutil

import pytest


def write(project, name, *, top="", space="x = { uniform = [0, 1] }", score="-(x - 0.8) ^ 2", trials=4):
    project.write(f"{name}.sh", f"""awk -v x="$1" 'BEGIN {{ print "score", {score} }}'""")
    project.write(
        f"{name}.toml",
        f'command = "sh {name}.sh {{x}}"\nargs.style = "none"\ntrials = {trials}\nstudy_seed = 1\n'
        f'resources.parallel = 1\nmetric.pattern = "score (?P<reward>.+)"\n{top}\n[space]\n{space}\n',
    )


@pytest.fixture
def old(project):
    write(project, "old", top='direction = "minimize"', score="1000 * (x - 0.8) ^ 2 + 50", trials=12)
    project.tune("old.toml")
    export = project.export("old.toml")
    return export["trials"][export["best"]]["params"]["x"]


def tried(project):
    return [trial["params"]["x"] for trial in project.export("new.toml")["trials"]]


def test_a_new_study_begins_with_the_old_winner_and_has_only_its_own_trials(project, old):
    space = 'x = { uniform = [0.5, 4] }\nextra = ["a", "b"]'
    write(project, "new", top='warm_start = ["old.tune", "old.toml"]', space=space, trials=1)
    journal = (project.root / "old.tune/journal.jsonl").read_text()
    assert project.tune("new.toml", "--dry-run").stdout.startswith(f"sh new.sh {old}")
    assert project.tune("new.toml").stderr.count("of old.tune, which did not vary `extra`") == 1
    assert tried(project) == [old]

    project.tune("new.toml", "--set", "trials=4")
    assert len(set(tried(project))) == 4, "a restart ran a leader again"
    assert (project.root / "old.tune/journal.jsonl").read_text() == journal

    shutil.rmtree(project.root / "old.tune")
    assert "going on without old.tune" in project.tune("new.toml", "--set", "trials=5").stderr
    assert len(tried(project)) == 5


def test_what_cannot_be_learned_from_is_refused_before_any_run(project, old):
    cases = [
        ("gone.tune", "x = { uniform = [0, 1] }", "there is no"),
        ("new.tune", "x = { uniform = [0, 1] }", "this study itself"),
        ("old.tune", "x = { uniform = [50, 51] }", "varied none of this study's parameters"),
    ]
    for path, space, cause in cases:
        write(project, "new", top=f'warm_start = ["{path}"]', space=space)
        error = project.tune("new.toml", status=2).stderr
        assert f"`warm_start` cannot learn from {path}" in error and cause in error
    assert not (project.root / "new.tune/runs").exists()
