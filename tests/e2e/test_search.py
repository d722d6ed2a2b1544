"""What a search does under the default settings."""

import json
import statistics

from harness import wait_until
from shell_studies import best, run, study

LINE = "space.x = { uniform = [0, 1] }\nmetric.pattern = 'score (?<reward>\\S+)'\ndirection = 'maximize'\n"


def scoring(expression):
    """A script whose score may use `x`, and `u`, which the seed draws evenly from -1 to 1."""
    draw = 'u=$(echo "$TUNE_SEED $x" | md5sum | cut -c1-6)'
    return f"""{draw}; awk -v x="$x" -v n=$((0x$u)) 'BEGIN {{ u = n / 2^23 - 1; print "score", {expression} }}'"""


def xs(project):
    return [trial["params"]["x"] for trial in project.export()["trials"]]


def test_the_best_mean_wins_and_not_the_luckiest_seed(project):
    winners = []
    for seed in range(5):
        study(project, scoring("1 - x + 3 * x * u"), f"trials = 30\nstudy_seed = {seed}\n{LINE}")
        run(project, flags=["--fresh"])
        winners.append(best(project)["params"]["x"])
    assert statistics.median(winners) < 0.2 and sorted(winners)[3] < 0.3, winners


def test_a_script_with_no_noise_pays_at_most_two_runs_and_its_top_score_wins(project):
    for expression in ("sin(500 * x)", "int(4 * x)"):
        study(project, scoring(expression), f"trials = 20\nstudy_seed = 0\n{LINE}")
        run(project, "resources.parallel=3", flags=["--fresh"])
        export = project.export()
        scores = [trial["score"] for trial in export["trials"]]
        assert len(project.runs()) <= 22
        assert scores[export["best"]] == max(scores)
        assert export["recommended"]["trial"] == export["best"]


def test_a_repeat_that_crashes_is_tried_again_once(project):
    crash = '[ -e "ran-$TUNE_TRIAL" ] && [ "$TUNE_TRIAL" = 0 ] && exit 1\ntouch "ran-$TUNE_TRIAL"\n'
    keys = f"trials = 12\nstudy_seed = 0\n{LINE}[[start]]\nx = 1\n"
    study(project, crash + scoring("10 * (x == 1) + x + u / 100"), keys)
    run(project)
    export = project.export()
    leader = export["trials"][0]
    assert [each["state"] for each in leader["runs"]] == ["completed", "failed", "failed"]
    assert leader["excluded"] == "failed" and export["best"] != 0
    assert export["recommended"]["trial"] == export["best"]


def test_outdated_results_are_hints_and_their_leaders_run_first(project):
    misses = []
    # A share of the proposals ignores the hints by chance, so one study says little.
    for seed in range(5):
        keys = f"trials = 10\nstudy_seed = {seed}\n{LINE}"
        study(project, scoring("100 - (x - 0.8)^2"), keys)
        run(project, flags=["--fresh"])
        leaders = sorted(xs(project), key=lambda x: abs(x - 0.8))[:3]
        study(project, scoring("0 - (x - 0.8)^2"), keys)
        run(project, flags=["--rerun-outdated"])
        new = xs(project)[10:]
        assert len(new) == 10 and new[0] == leaders[0] and set(new[:3]) == set(leaders)
        assert project.export()["best"] >= 10
        misses += [abs(x - 0.8) for x in new[3:]]
    assert statistics.median(misses) < 0.15, misses


def test_proposals_have_few_digits(project):
    study(project, scoring("x"), f"trials = 12\nstudy_seed = 0\nspace.lr = {{ log_uniform = [1e-5, 1e-1] }}\n{LINE}")
    run(project)
    for trial in project.export()["trials"]:
        assert all(float(f"{value:.3g}") == value for value in trial["params"].values()), trial["params"]


def test_a_prune_is_explained_in_a_sentence(project):
    script = 'for step in 1 2 3 4 5 6 7 8 9 10; do report "$x" "$step" || exit 0; done'
    keys = "trials = 14\nstudy_seed = 0\nspace.x = { uniform = [0, 1] }\npruner.max_step = 10\n"
    study(project, script, keys)
    run(project)
    pruned = next(trial for trial in project.export()["trials"] if trial["state"] == "pruned")
    shown = " ".join(project.tune("show", "study.toml", pruned["id"]).stdout.split())
    assert "going by the runs that finished, it needed" in shown


def test_status_says_how_long_is_left(project):
    wait = '[ "$TUNE_TRIAL" -lt 2 ] || { touch ready; until [ -e go ]; do sleep 0.05; done; }\n'
    study(project, wait + scoring("x"), f"trials = 5\n{LINE}")
    process = project.start("study.toml")
    wait_until((project.root / "ready").exists)

    def remaining():
        return json.loads(project.tune("status", "study.toml", "--json").stdout)["remaining_seconds"]

    assert remaining() > 0
    assert "Outlook: about" in project.tune("status", "study.toml").stdout
    (project.root / "go").touch()
    assert process.wait() == 0 and remaining() == 0


def test_an_automatic_search_says_that_it_has_converged(project):
    study(project, scoring("0 - (x - 0.3)^2"), f"trials = 'auto'\nstudy_seed = 0\n{LINE}")
    run(project)
    status = json.loads(project.tune("status", "study.toml", "--json").stdout)
    assert (status["state"], status["more_trials_help"]) == ("converged", False)
    assert abs(best(project)["params"]["x"] - 0.3) < 0.03
