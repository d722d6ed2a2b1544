"""`tune_client` as the binary carries it, in scripts that behave as real ones do."""

import sys

import pytest
from scripts import falling_study, finished_runs, log_of, states, steps


@pytest.mark.parametrize(("stride", "stopped_at"), [(2048, 10240), (333, 10323)])
def test_a_short_run_hears_the_prune_at_its_first_report_past_the_rung(project, stride, stopped_at):
    script = f"""
        from tune_client import params, report
        level = params()["level"]
        for step in range({stride}, 30000 + {stride}, {stride}):
            print("reporting", step)
            report(level, step)
    """
    falling_study(project, script, rung=10000, max_step=30000)
    winner, loser = finished_runs(project)
    assert states([winner, loser]) == ["completed", "pruned"]
    assert steps(winner) == list(range(stride, 30000 + stride, stride))
    assert steps(loser) == list(range(stride, stopped_at + 1, stride))
    assert log_of(project, 1).split()[-1] == str(stopped_at)


def test_a_loop_wrapped_in_except_exception_still_stops(project):
    script = """
        from tune_client import params, report
        for step in range(1, 31):
            try:
                report(params()["level"], step)
            except Exception:
                pass
        print("reached the end")
    """
    falling_study(project, script)
    assert states(finished_runs(project)) == ["completed", "pruned"]
    assert "reached the end" not in log_of(project, 1)


def test_a_last_evaluation_after_the_verdict_changes_nothing(project):
    script = """
        from tune_client import finish, params, should_stop
        for step in range(1, 31):
            if should_stop(params()["level"], step):
                print("told again:", should_stop(1000, 30))
                finish(1000)
                print("cleaned up")
                break
    """
    falling_study(project, script)
    loser = finished_runs(project)[1]
    assert (loser["state"], loser["reports"][-1]) == ("pruned", [10, 1.0])
    assert project.export()["best"] == 0
    assert "told again: True\ncleaned up\n" in log_of(project, 1)


def test_none_or_a_string_fails_that_run_alone_and_numpy_works(project):
    script = """
        import numpy as np
        from tune_client import params, report
        report({3: np.float32(0.5), 2: None, 1: "0.5"}[params()["level"]], np.int64(30))
    """
    falling_study(project, script, trials=3)
    runs = finished_runs(project)
    assert [(run["state"], run["reason"]) for run in runs] == [("completed", None), *[("failed", "exit_code")] * 2]
    assert runs[0]["reports"] == [[30, 0.5]]
    assert "`reward` must be a number, not None" in log_of(project, 1)
    assert "`reward` must be a number, not str '0.5'" in log_of(project, 2)


def test_non_finite_rewards_and_metrics_are_kept_and_the_others_go_on(project):
    script = """
        from tune_client import params, report
        for step, reward in enumerate(["nan", "-inf", "inf"], 1):
            report(float(reward), step, {"entropy": 0.25})
        report(float("nan") if params()["level"] == 2 else 5.0, 30)
    """
    falling_study(project, script)
    diverged, healthy = finished_runs(project)
    assert (diverged["state"], diverged["reason"], healthy["state"]) == ("failed", "diverged", "completed")
    assert [report[:2] for report in healthy["reports"]] == [[1, "nan"], [2, "-inf"], [3, "inf"], [30, 5.0]]
    curves = project.tune("export", "study.toml", "--format", "csv", "--curves").stdout
    assert "entropy" in curves
    assert "0.25" in curves


def test_a_verdict_heard_by_a_forked_child_holds_for_its_parent(project):
    script = """
        import os
        from tune_client import params, should_stop
        level = params()["level"]
        should_stop(level, 1)
        if os.fork() == 0:
            os._exit(should_stop(level, 10))
        print("child", os.waitstatus_to_exitcode(os.wait()[1]), "parent", should_stop(level, 11))
    """
    falling_study(project, script)
    assert states(finished_runs(project)) == ["completed", "pruned"]
    assert "child 0 parent False" in log_of(project, 0)
    assert "child 1 parent True" in log_of(project, 1)


def test_a_function_gets_the_parameters_and_its_result_wins_over_its_reports(project):
    project.write(
        "job.py",
        """
        from tune_client import report
        def train(width, name, seed):
            report(-1.0, 1)
            return width + len(name) + seed
        """,
    )
    project.write(
        "study.toml",
        f"""
        command = "{sys.executable} -m tune_client job:train"
        mode = "grid"
        [space]
        width = [100, 200]
        name = "1.10"
        [seeds]
        values = [30]
        """,
    )
    assert [run["score"] for run in finished_runs(project)] == [134, 234]
