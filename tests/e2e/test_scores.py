"""Whole studies of scripts that print, log or report scores in awkward ways: the score is right, or a warning lasts."""

import csv
import json
import sys
import textwrap

import pytest
import shell_studies

MANUAL = r"pattern = 'global_step=(?<step>\d+), episodic_return=(?<reward>\S+)'"
LOSS = r"pattern = 'step (?<step>\d+) loss (?<reward>\S+)'"
BACKSPACES = "\b" * 15


def run_study(project, command, metric="", status=0, extra="", direction="maximize"):
    """Runs one trial, and returns its run."""
    project.write(
        "study.toml",
        f"command = {json.dumps(command)}\ndirection = '{direction}'\ntrials = 1\nseeds.count = 1\n"
        f"space.x = {{ uniform = [0, 1] }}\n{extra}\n[metric]\n{metric}\n",
    )
    project.tune("study.toml", status=status)
    return project.runs()[0]


def run_printing(project, output, metric, **options):
    (project.root / "output").write_bytes(output.encode())
    project.write("train.sh", "cat output")
    return run_study(project, ["sh", "train.sh"], metric, **options)


def run_python(project, script, metric="", **options):
    prelude = "import os, time\nfrom tune_client import *\nos.chdir(run_dir())\n"
    project.write("train.py", prelude + textwrap.dedent(script))
    return run_study(project, [sys.executable, "train.py"], metric, **options)


def warnings(project):
    """What `status` and `best` both still show once the study has ended."""
    shown = [json.loads(project.tune(command, "study.toml", "--json").stdout) for command in ("status", "best")]
    assert shown[0]["warnings"] == shown[1]["warnings"]
    return "\n".join(shown[0]["warnings"])


def metrics(project, name):
    curves = project.tune("export", "study.toml", "--format", "csv", "--curves").stdout
    rows = csv.DictReader(curves.splitlines())
    return [float(cell) for row in rows for column, cell in row.items() if column.endswith(name) and cell]


def exactly(reports):
    """As text, so that the step 1 differs from 1.0."""
    return json.dumps([[step, float(reward)] for step, reward in reports])


KERAS_OUTPUT = "".join(
    f"Epoch {epoch}/4\n50/50 - 1s - loss: 0.3{validation}\n"
    for epoch, validation in enumerate(["", " - val_loss: 0.9", "", " - val_loss: 0.5"], 1)
)
TABLE = "|    ep_rew_mean     | {} |\n| time/ | |\n|    fps | 900 |\n|    total_timesteps | {} |\n-----\n"
TRAINER_LOGS = [(0.33, 0.9), (0.67, 0.7), (1.0, 0.6), (1.33, 0.4)]
CALLS = "step 1 loss 0.9\nstep 2 loss tensor(0.53, device='cuda:0')\nstep 3 loss np.float32(0.5)\n"
EPISODES = "".join(f"global_step={step}, episodic_return={r}\n" for step, r in [(8, 10), (8, 20), (16, 30), (16, 70)])
HEALTHY_OUTPUT = {
    "step on an earlier line": (
        KERAS_OUTPUT,
        "pattern = 'val_loss: (?<reward>\\S+)'\nstep_pattern = 'Epoch (?<step>\\d+)/'",
        [[2, 0.9], [4, 0.5]],
    ),
    "step later in a table": (
        TABLE.format(21.5, 2048) + TABLE.format(48, 4096),
        r"pattern = '(?s)ep_rew_mean +\| (?<reward>\S+).*?total_timesteps +\| (?<step>\d+)'",
        [[2048, 21.5], [4096, 48]],
    ),
    "array of one": (
        "global_step=150, episodic_return=[360.]\nglobal_step=300, episodic_return=[-12.5]\n",
        MANUAL,
        [[150, 360], [300, -12.5]],
    ),
    "fractional steps": (
        "".join(f"{ {'loss': loss, 'epoch': epoch} }\n" for epoch, loss in TRAINER_LOGS),
        r'''pattern = "'loss': (?<reward>[\\d.]+), 'epoch': (?<step>[\\d.]+)"''',
        [[0.33, 0.9], [0.67, 0.7], [1, 0.6], [1.33, 0.4]],
    ),
    "number in a call": (CALLS, LOSS, [[1, 0.9], [2, 0.53], [3, 0.5]]),
    "whole call in the group": (CALLS, LOSS.replace(r"\S+", ".+"), [[1, 0.9], [2, 0.53], [3, 0.5]]),
    "redrawn line": (
        "\rstep 1 loss 0.9\rstep 1 loss 0.8\rstep 1 loss 0.7\n\rstep 2 loss 0.6\rstep 2 loss 0.4\n",
        LOSS,
        [[1, 0.7], [2, 0.4]],
    ),
    "backspaces": (
        f"\rstep 1 loss 0.9{BACKSPACES}\rstep 2 loss 0.7{BACKSPACES}\rstep 3 loss 0.4\n",
        LOSS,
        [[1, 0.9], [2, 0.7], [3, 0.4]],
    ),
    "bracket after the reward": (
        "Epoch 1: 100%|##| 9/9 [00:03<00:00, 3.0it/s, acc=0.875]\n",
        r"pattern = 'acc=(?<reward>\S+)'",
        [[1, 0.875]],
    ),
    "brace after the step": (
        "{'loss': 0.5, 'epoch': 2.0}\n",
        r'''pattern = "'loss': (?<reward>\\S+) 'epoch': (?<step>\\S+)"''',
        [[2, 0.5]],
    ),
    "exponent cut off": (
        "step 1 loss 0.5\nstep 2 loss 7.5e-05\n",
        LOSS.replace(r"\S+", "[0-9.]+"),
        [[1, 0.5], [2, 0.000075]],
    ),
    "first of a step": (EPISODES, f'{MANUAL}\nrepeats = "first"', [[8, 10], [16, 30]]),
    "last of a step": (EPISODES, f'{MANUAL}\nrepeats = "last"', [[8, 20], [16, 70]]),
}


@pytest.mark.parametrize(("output", "metric", "reports"), HEALTHY_OUTPUT.values(), ids=HEALTHY_OUTPUT)
def test_output_is_read_without_a_warning(project, output, metric, reports):
    run = run_printing(project, output, metric)
    assert (exactly(run["reports"]), run["score"]) == (exactly(reports), reports[-1][1])
    assert warnings(project) == ""


def test_every_episode_of_a_step_counts_toward_the_window(project):
    run = run_printing(project, EPISODES, f"{MANUAL}\nwindow = 4")
    assert (run["reports"], run["score"]) == ([[8, 10], [8, 20], [16, 30], [16, 70]], 32.5)
    assert warnings(project) == ""


@pytest.mark.parametrize(
    ("written", "group", "example"),
    [
        ("N/A", r"\S+", "N/A"),
        ("[0.5 0.7]", r"\S+", "[0.5"),
    ],
)
def test_a_match_that_gives_no_number_leaves_a_warning(project, written, group, example):
    run = run_printing(project, "step 1 loss 0.9\n" + f"step 2 loss {written}\n" * 37, LOSS.replace(r"\S+", group))
    assert (run["state"], run["reports"]) == ("completed", [[1, 0.9]])
    warned = warnings(project)
    assert example in warned and "metric.pattern" in warned and "37" in warned


def test_a_number_that_the_group_misses_only_by_its_spelling_counts(project):
    script = "echo loss 0.3; case $x in 1) echo loss nan ;; 2) echo loss -3.0 ;; 3) echo loss 0.2 ;; esac"
    keys = r"metric.pattern = 'loss (?<reward>[\d.]+)'"
    shell_studies.study(project, script, f"{shell_studies.GRID}direction = 'maximize'\nspace.x = [1, 2, 3]\n{keys}")
    project.tune("study.toml", status=None)
    outcomes = [(run["reason"], run["reports"][-1][1]) for run in project.runs()]
    assert outcomes == [("diverged", "nan"), (None, -3), (None, 0.2)]


def test_a_slow_bar_gives_only_the_last_drawing_of_each_step(project):
    script = """
        for step, loss in (1, 0.9), (1, 0.8), (2, 0.6), (2, 0.4):
            print(f"\\rstep {step} loss {loss}", end="")
            time.sleep(0.5)
    """
    assert run_python(project, script, LOSS)["reports"] == [[1, 0.8], [2, 0.4]]


def test_other_named_groups_are_exported_as_metrics(project):
    run = run_printing(project, "r=1 kl=0.25\n", r"pattern = 'r=(?<reward>\S+) kl=(?<kl>\S+)'")
    assert (run["reports"], metrics(project, "kl")) == ([[1, 1]], [0.25])


def test_fractional_steps_are_reported_by_the_client_and_the_command(project):
    run = run_python(project, 'report(1, 0.5); assert os.system("tune report 2 0.75") == 0; report(3, 1.0)')
    assert exactly(run["reports"]) == exactly([[0.5, 1], [0.75, 2], [1, 3]])


def test_rungs_may_be_fractional(project):
    script = """
        from tune_client import params, report
        for quarter in range(1, 11):
            report(params()["x"], quarter / 4)
    """
    project.write("train.py", script)
    project.write(
        "study.toml",
        f"""
        command = "{sys.executable} train.py"
        trials = 2
        space.x = {{ uniform = [0, 1] }}
        start = [{{ x = 0.9 }}, {{ x = 0.1 }}]
        pruner = {{ kind = "asha", min_step = 0.5, max_step = 2.5 }}
        resources.parallel = 1
        """,
    )
    assert "0.5, 1.5" in (lambda done: done.stdout + done.stderr)(project.tune("study.toml", "--dry-run"))
    project.tune("study.toml")
    ends = [(run["state"], run["reports"][-1]) for run in project.runs()]
    assert ends == [("completed", [2.5, 0.9]), ("pruned", [0.5, 0.1])]


@pytest.mark.parametrize("repeated", [0.4, 0.5])
def test_a_step_that_is_repeated_on_the_socket_counts_again(project, repeated):
    run = run_python(project, f"report(0.9, 1); report(0.5, 2); report({repeated}, 2)")
    assert (run["reports"], run["score"], warnings(project)) == ([[1, 0.9], [2, 0.5], [2, repeated]], repeated, "")


def test_printed_folds_stop_the_study_and_the_answer_scores_them_without_training(project):
    output = "".join(f"step {n % 3 + 1} loss {loss}\n" for n, loss in enumerate([0.6, 0.7, 0.8, 0.1, 0.2, 0.3]))
    run_printing(project, output, LOSS, status=None)
    assert "restarts" in project.tune("study.toml", status=None).stderr
    project.tune("study.toml", "--set", "metric.restarts=continue")
    [run] = project.runs()
    assert (run["attempts"], run["score"], run["reports"][-1], warnings(project)) == (1, 0.3, [6, 0.3], "")


def test_metrics_too_long_for_a_line_cost_a_warning_but_not_the_reward(project):
    run = run_python(project, "report(1, 1); report(2, 2, {f'class {n}': n for n in range(20_000)})")
    assert (run["reports"], run["score"]) == ([[1, 1], [2, 2]], 2)
    assert "`metrics`" in warnings(project)


def test_a_line_that_the_socket_refuses_leaves_a_warning(project):
    script = """
        import socket
        report(1, 1)
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(os.environ["TUNE_SOCKET"])
            link.sendall(b'{"type": "report", "reward": "high", "step": 2, "reply": false}\\n')
    """
    assert run_python(project, script)["score"] == 1
    assert '"reward": "high"' in warnings(project)


def test_the_example_of_tune_report_keeps_its_exit_status(project):
    assert 'tune report "$reward" "$step" || exit\n' in project.tune("report", "--help").stdout


@pytest.mark.parametrize(
    "inherited", [{}, {"RANK": "3", "LOCAL_RANK": "1", "SLURM_PROCID": "3"}], ids=["alone", "as a rank"]
)
def test_only_rank_0_is_recorded_whatever_rank_tune_itself_has(project, inherited):
    project.env.update(inherited)
    script = """
        for rank in RANK=1 LOCAL_RANK=1 SLURM_PROCID=1 OMPI_COMM_WORLD_RANK=1 "LOCAL_RANK=0 SLURM_PROCID=2"; do
            env $rank tune report 99 9 || exit
        done
        tune report 1 1
        RANK=0 SLURM_PROCID=1 tune report 2 2
    """
    project.write("train.sh", script)
    assert run_study(project, ["sh", "train.sh"])["reports"] == [[1, 1], [2, 2]]


def test_params_json_has_plain_decimals_which_yaml_also_reads_as_numbers(project):
    extra = "space.lr = 1e-6\nspace.decay = { log_uniform = [1e-9, 1e-8] }"
    run = run_python(project, "finish(1)", extra=extra)
    text = (project.root / run["dir"] / "params.json").read_text()
    assert '"lr": 0.000001' in text and "e-" not in text
    assert json.loads(text)["decay"] == project.export()["trials"][0]["params"]["decay"]


def boards(tag, **folders):
    """A script that writes `(step, value)` pairs to each folder under logs/fit."""
    return f"""
        from tensorboardX import SummaryWriter
        for folder, points in {folders}.items():
            with SummaryWriter("logs/fit/" + folder) as writer:
                for step, value in points:
                    writer.add_scalar({tag!r}, value, step)
    """


KERAS_BOARDS = boards("epoch_loss", train=[(0, 0.5), (1, 0.25)], validation=[(0, 0.75), (1, 0.625)])


def test_a_folder_before_the_tag_picks_one_of_two(project):
    run = run_python(project, KERAS_BOARDS, 'tensorboard = "validation/epoch_loss"')
    assert (run["reports"], warnings(project)) == ([[0, 0.75], [1, 0.625]], "")


def test_a_tag_that_two_folders_have_for_the_same_steps_ends_the_run_and_names_both(project):
    run = run_python(
        project, textwrap.dedent(KERAS_BOARDS) + "time.sleep(9999)", 'tensorboard = "epoch_loss"', status=1
    )
    assert run["state"] == "failed"
    assert "logs/fit/train" in run["detail"] and "logs/fit/validation" in run["detail"]


def test_folders_that_follow_each_other_make_one_curve_without_the_point_of_add_hparams(project):
    script = textwrap.dedent(boards("r", warm_up=[(0, 1), (1, 2)], main=[(2, 3), (3, 4)]))
    script += 'with SummaryWriter("logs") as writer: writer.add_hparams({"lr": 0.1}, {"r": 99})'
    run = run_python(project, script, 'tensorboard = "r"')
    assert (run["reports"], warnings(project)) == ([[0, 1], [1, 2], [2, 3], [3, 4]], "")


def test_the_placeholder_of_hp_metric_is_not_a_score(project):
    script = boards("hp_metric", version_0=[(0, -1), (49, 0.5), (99, 0.25)])
    run = run_python(project, script, 'tensorboard = "hp_metric"\nscore = "best"', direction="minimize")
    assert (run["reports"], run["score"]) == ([[49, 0.5], [99, 0.25]], 0.25)


def test_the_placeholder_alone_is_no_report(project):
    run = run_python(project, boards("hp_metric", version_0=[(0, -1)]), 'tensorboard = "hp_metric"', status=1)
    assert run["reason"] == "no_report" and "placeholder" in run["detail"]


FILE = 'file = "**/log.*"\nreward = "loss"\nstep = "step"'


@pytest.mark.parametrize(
    "text",
    [
        "step,loss,lr\n1,0.125,2\n2,,3\n2.5,0.25,\n",
        "\ufeffstep;loss;lr\r\n1;0,125;2\r\n2;;3\r\n2,5;0,25;",
        '{"step": 1, "loss": 0.125, "lr": 2}\n{"step": 2, "lr": 3}\n{"step": 2.5, "loss": 0.25}\n',
    ],
    ids=["csv", "spreadsheet", "json lines"],
)
def test_a_log_file_that_is_written_a_few_bytes_at_a_time_is_read_whole(project, text):
    script = f"""
        text = {text.encode()!r}
        with open("log.txt", "wb", buffering=0) as file:
            for start in range(0, len(text), 9):
                file.write(text[start : start + 9])
                time.sleep(0.1)
    """
    run = run_python(project, script, FILE)
    assert (run["reports"], metrics(project, "lr"), warnings(project)) == ([[1, 0.125], [2.5, 0.25]], [2], "")


def test_a_log_file_that_cannot_be_read_says_why(project):
    run = run_python(project, 'open("log.csv", "w").write("step,val_loss\\n1,2\\n")', FILE, status=1)
    assert run["reason"] == "no_report" and "columns are `step`, `val_loss`" in run["detail"]


def test_a_bad_cell_leaves_a_warning_and_rows_are_counted_without_a_step_column(project):
    script = 'open("log.csv", "w").write("loss\\n3\\noops\\n1\\n")'
    assert run_python(project, script, 'file = "log.csv"\nreward = "loss"')["reports"] == [[1, 3], [2, 1]]
    assert "`oops`" in warnings(project)


def test_two_log_files_for_the_same_steps_fail_the_run(project):
    script = 'for name in "log.0", "log.1": open(name, "w").write("step,loss\\n1,2\\n")'
    assert "`log.0` and `log.1`" in run_python(project, script, FILE, status=1)["detail"]


def test_a_reward_that_is_missing_only_at_the_start_is_no_doubt(project):
    run = run_printing(project, "step 1 loss N/A\nstep 2 loss None\nstep 3 loss 0.9\n", LOSS)
    assert (run["reports"], warnings(project)) == ([[3, 0.9]], "")
