"""What `tune best`, and the other readers with it, say about a winner."""

import csv
import io
import json
import random
import subprocess
import tomllib

import pytest
import yaml
from fake_gpus import install_gpus
from harness import Project
from omegaconf import OmegaConf

# Each is a text that YAML 1.1, YAML 1.2 or OmegaConf would take for something else if it were not quoted.
LOOKALIKES = [
    *["yes", "No", "on", "null", "~", "", "1e-5", "1E5", "1.e3", "010", "0o17", "0x1f", "1_000", "12:30", ".inf", ".5"],
    *["2024-01-01", "=", "<<", "a: b", "# c", " d ", "- e", "[f]", "*g", "!h", "it's", 'a"\\', "a\nb\n", "\t"],
    *["é漢😀", "\x1b\x7f\x85\x9b\u2028\ufeff", "word " * 40],
]
CONFIG = {
    "optim": {"lr": 1e-06, "decay": 1e21, "momentum": 1.0, "steps": 3, "betas": [0.9, 1e-08]},
    "name": "run-0.000001",
    "on": True,
    "1": -0.5,
    "net": {"width": 64, "head": {"layers": [[1, 2], []]}},
    "texts": LOOKALIKES,
    "version": "1.10",
}


def as_json(project, *words, status=0):
    return json.loads(project.tune(*words, "--json", status=status).stdout)


def rows(project):
    return list(csv.DictReader(io.StringIO(project.tune("export", "study.toml", "--format", "csv").stdout)))


@pytest.fixture(scope="module")
def configured(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("configured") / "project")
    texts = json.dumps(LOOKALIKES, ensure_ascii=False).replace("\x7f", "\\u007f")
    project.write(
        "study.toml",
        f"""
        command = "tune report 1 1"
        mode = "grid"
        args.style = "none"
        seeds.count = 1
        [space]
        "optim.lr" = [1e-6]
        name = "run-{{optim.lr}}"
        on = true
        1 = -0.5
        "optim.decay" = 1e21
        "optim.momentum" = 1.0
        "optim.steps" = 3
        "optim.betas" = [[0.9, 1e-8]]
        net = {{ sets = {{ small = {{ "net.width" = 64, "net.head.layers" = [[1, 2], []] }} }} }}
        texts = [{texts}]
        version = "1.10"
        """,
    )
    project.summary = project.tune("study.toml").stdout
    return project


def omegaconf(text):
    return OmegaConf.to_container(OmegaConf.load(io.StringIO(text)), resolve=True)


@pytest.mark.parametrize(
    ("form", "read"),
    [
        ("yaml", yaml.safe_load),
        ("yaml", omegaconf),
        ("json", json.loads),
        ("json", yaml.safe_load),
        ("toml", tomllib.loads),
    ],
)
def test_the_winners_parameters_read_back_with_their_types(configured, form, read):
    done = configured.tune("best", "study.toml", "--format", form)
    # Python holds 1, 1.0 and True to be equal, and their JSON does not.
    assert json.dumps(read(done.stdout), sort_keys=True) == json.dumps(CONFIG, sort_keys=True)
    assert done.stderr == ""


def test_a_constant_is_shown_as_the_run_got_it(configured):
    for output in [configured.summary, configured.tune("best", "study.toml").stdout]:
        assert "= run-0.000001\n" in output
    assert rows(configured)[0]["name"] == "run-0.000001"
    (trial,) = configured.export()["trials"]
    assert (trial["params"]["name"], trial["runs"][0]["params"]["name"]) == ("run-{optim.lr}", "run-0.000001")


def test_a_name_that_cannot_be_nested_stays_whole(project):
    space = '[space]\n"model.depth" = [3]\nmodel = "resnet"\n"a..b" = 1'
    project.write("study.toml", f'command = "tune report 1 1"\nmode = "grid"\nargs.style = "none"\n{space}')
    project.tune("study.toml")
    done = project.tune("best", "study.toml", "--format", "toml")
    assert tomllib.loads(done.stdout) == {"model.depth": 3, "model": "resnet", "a..b": 1}
    assert "Warning" not in done.stderr


def test_without_a_winner_there_is_no_file(project):
    project.write("study.toml", 'command = "false"\ntrials = 1\nspace.x = { uniform = [0, 1] }')
    project.tune("study.toml", status=1)
    done = project.tune("best", "study.toml", "--format", "yaml", status=1)
    assert done.stdout == "" and "No trial completed" in done.stderr


def test_the_scripts_own_command_comes_first_unless_it_lacks_the_values(project, configured):
    project.write("train.sh", "tune report 1 1")
    project.write("study.toml", 'command = "sh train.sh"\nmode = "grid"\nspace.x = [7]')
    assert project.tune("study.toml").stdout.endswith("again with:\n  sh train.sh --x=7\n")
    short, _, whole = project.tune("best", "--full").stdout.split("again with:\n")[1].splitlines()
    assert short == "  sh train.sh --x=7" and whole.startswith("  cd ") and whole.endswith(" sh train.sh --x=7")
    assert configured.summary.split("again with:\n")[1].startswith("  cd ")


def test_when_every_confirmation_fails_the_best_stays_and_the_key_is_named(project):
    project.write("train.sh", '[ $# = 1 ] || { echo "unknown option $2"; exit 2; }\ntune report ${1#--x=} 1')
    project.write("study.toml", 'command = "sh train.sh"\nmode = "grid"\nspace.x = [1, 2, 3]')
    project.tune("study.toml")
    assert "`[seeds] name`" in project.tune("confirm", "study.toml", "--top", 2, "--seeds", 2, status=1).stdout
    for command in ["best", "status"]:
        answer = as_json(project, command, "study.toml")
        assert answer["best"] == 2 and "`[seeds] name`" in answer["warnings"][0]


def test_results_from_before_an_edit_are_marked_for_every_reader(project):
    study = 'command = "sh train.sh"\nmode = "grid"\nargs.style = "none"\nenv.X = "{x}"\nspace.x = '
    project.write("train.sh", "tune report $((X + 100)) 1")
    project.write("study.toml", study + "[1]")
    project.tune("study.toml")
    project.write("train.sh", "tune report $X 1")
    project.write("study.toml", study + "[1, 2]")
    project.tune("study.toml", "--rerun-outdated")
    assert "from before an edit of train.sh" in project.tune("show", "study.toml", 0).stdout
    assert json.loads(project.tune("best", "study.toml", "--format", "json").stdout) == {"x": 2}
    trials = project.export()["trials"]
    marks = [(trial["outdated"], trial["runs"][0]["outdated"]) for trial in trials]
    assert marks == [(True, True), (False, False), (False, False)]
    old, new, _ = (trial["runs"][0]["code"]["files"] for trial in trials)
    assert old.keys() == new.keys() == {"train.sh"} and old != new
    listed = [(row["outdated"], json.loads(row["files"])) for row in rows(project)]
    assert listed == [("true", old), ("false", new), ("false", new)]


def test_every_reader_gives_the_score_on_each_task(project):
    project.write("train.sh", 'echo "on $ENV"\ntune report $((X * SCALE + TUNE_SEED)) 1')
    project.write(
        "study.toml",
        """
        command = "sh train.sh"
        mode = "grid"
        args.style = "none"
        env = { X = "{x}", SCALE = "{scale}", ENV = "{env}" }
        space.x = [1, 3]
        seeds.count = 2
        [tasks]
        name = "env"
        sets = { small = { scale = 10 }, large = { scale = 1000 } }
        range = { small = [0.5, 40.5], large = [0.5, 4000.5] }
        """,
    )
    outputs = [project.tune(*words).stdout for words in [["study.toml"], ["status", "study.toml"]]]
    outputs += [project.tune("best", "study.toml").stdout, project.tune("show", "study.toml", 1).stdout]
    for output in outputs:
        assert "30.5" in output and "3000" in output and "small" in output and "large" in output
    best = as_json(project, "best", "study.toml")["trials"][0]
    assert best["tasks"] == {"small": {"mean": 30.5, "n": 2}, "large": {"mean": 3000.5, "n": 2}}
    assert (best["score"], best["n"]) == (pytest.approx(0.75), 2)
    assert sorted(run["task"] for run in project.export()["trials"][1]["runs"]) == ["large"] * 2 + ["small"] * 2
    assert {(row["env"], row["scale"]) for row in rows(project)} == {("small", "10"), ("large", "1000")}
    assert project.tune("best", "study.toml", "--format", "json").stdout == '{"x":3}\n'
    assert project.tune("logs", "study.toml", 1, "--task", "large").stdout == "on large\n"
    assert "its tasks are small, large" in project.tune("show", "study.toml", 1, "--task", "huge", status=2).stderr


NOISY = """
# The reward is x, plus a number from 0 to 99 that depends only on the seed, times NOISE.
set -- {draws}
shift $((TUNE_SEED % 97))
tune report $((X + $1 * NOISE)) 1
""".format(draws=" ".join(map(str, random.Random(0).sample(range(100), 97))))


def noisy_search(project, noise, tables=""):
    project.write("train.sh", NOISY)
    head = f'command = "sh train.sh"\ntrials = 30\nstudy_seed = 1\nargs.style = "none"\nenv.NOISE = "{noise}"\n'
    project.write("study.toml", head + 'env.X = "{x}"\nspace.x = { int = [0, 100] }\nresources.parallel = 1\n' + tables)
    return project.tune("study.toml").stdout


def test_with_one_seed_each_trials_rank_by_their_scores(project):
    noisy_search(project, 1, "seeds.count = 1")
    assert as_json(project, "best", "study.toml")["trials"][0]["estimate"] is None


def test_automatic_seeds_rank_by_the_estimate(project):
    summary = noisy_search(project, 1, 'seeds.count = "auto"')
    best = as_json(project, "best", "study.toml", "--top", 30)
    means = [trial["estimate"]["mean"] for trial in best["trials"]]
    assert means == sorted(means, reverse=True) and best["comparison"]["basis"] == "estimate"
    assert best["comparison"]["gaps"][0]["lead"] == pytest.approx(means[0] - means[1])
    assert f"Best: trial {best['best']}, estimated score " in summary and "estimated lead" in summary
    assert "estimate" in project.tune("status", "study.toml").stdout
    assert {float(row["estimate"]) for row in rows(project)} == set(means)


def test_the_winner_is_compared_with_the_baseline(project):
    project.write("train.sh", "tune report $((X + TUNE_SEED % 2)) 1")
    project.write(
        "study.toml",
        """
        command = "sh train.sh"
        trials = 3
        args.style = "none"
        env.X = "{x}"
        start = [{ x = 0 }]
        space.x = [0, 40, 70]
        sampler.kind = "random"
        study_seed = 1
        confirm = { top = 1, seeds = 2, baseline = true }
        """,
    )
    summary = project.tune("study.toml").stdout
    best = as_json(project, "best", "study.toml")
    x = best["trials"][0]["params"]["x"]
    lead = {"trial": 0, "basis": "confirmation", "lead": x, "interval": [x, x], "paired": True, "clear": True}
    assert best["baselines"] == [lead]
    for output in [summary, project.tune("best", "study.toml").stdout]:
        assert f"beats the baseline, trial 0, by {x} on unseen seeds" in output


def test_without_a_mask_the_pasted_command_gets_the_runs_card(project):
    install_gpus(project, "util=0;util=0;util=0")
    project.write("train.sh", 'echo "$CUDA_VISIBLE_DEVICES $TUNE_DEVICE $1"\ntune report 1 1')
    command = 'command = "sh train.sh {tune.device}"\nmode = "grid"\nspace.x = [1]\n'
    project.write("study.toml", command + "[resources]\nmask = false\ngpus = [1]")
    assert "adds the folder and the environment" in project.tune("run", env={"CUDA_VISIBLE_DEVICES": "1,2"}).stdout
    line = project.tune("best").stdout.splitlines()[-1]
    assert project.tune("logs", "study.toml", 0).stdout == "1,2 cuda:0 cuda:0\n"
    for mask in ["1,2", None]:
        environment = project.environment({"CUDA_VISIBLE_DEVICES": mask})
        assert subprocess.check_output(["sh", "-c", line], env=environment, text=True) == "1,2 cuda:0 cuda:0\n"
