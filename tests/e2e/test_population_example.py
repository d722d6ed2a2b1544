"""`examples/population`, cut short."""

import json

from scripts import copy_example, overrides


def test_the_example_trains_a_model_by_a_schedule_and_keeps_only_that_one(project):
    copy_example(project, "population")
    project.tune("study.toml", *overrides(study_seed=1, pbt__population=4, pbt__max_step=300, resources__parallel=1))
    [model] = project.root.glob("study.tune/runs/*/model.json")
    assert model.parent == (project.root / "study.tune/best").resolve()
    assert json.loads(model.read_text())[0] == 300

    trials = project.export()["trials"]
    assert any(trial["schedule"] for trial in trials)
    assert all(float(f"{trial['params']['lr']:.3g}") == trial["params"]["lr"] for trial in trials)
    # The loss is 1760 at the start.
    assert json.loads(project.tune("best", "--json").stdout)["trials"][0]["score"] < 5
