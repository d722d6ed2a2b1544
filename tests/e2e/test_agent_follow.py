"""Reports from unmodified scripts: a pattern in their output, or a scalar in their event files."""

import sys

import pytest
from coordinator import Agent, shell

STEPS = r"step (?P<step>[\d,e]+) reward (?P<reward>\S+)"
TENSORBOARDX = "from tensorboardX import SummaryWriter"
TORCH = "from torch.utils.tensorboard import SummaryWriter"


def pattern(text):
    return {"pattern": {"pattern": text, "step_pattern": None}}


def script(text):
    return [sys.executable, "-c", f"import os, time\nfolder = os.environ['TUNE_DIR']\n{text}"]


def test_a_pattern_is_followed_as_it_is_printed_and_a_prune_sends_sigterm(project):
    agent = Agent(project).setup(reports=pattern(STEPS))
    bar = r"\rstep 1,000 reward \033[32m2\033[0m\rstep 1,000 reward 2.5\rstep 2e3 reward -3"
    agent.start(0, shell(f"echo step 1 reward nan >&2; printf '{bar}'; exec sleep 9999"), next_check=1500)
    agent.asked(0, 2000)
    agent.answer(0, "prune")
    assert agent.ended(0)["exit"] == {"signal": "SIGTERM"}
    assert agent.reports(0) == [[1, "nan"], [1000, 2.5], [2000, -3.0]]


def test_all_output_is_read_before_the_end_but_not_that_of_prepare_or_an_earlier_attempt(project):
    agent = Agent(project).setup(reports=pattern(r"^r=(?P<reward>\d+)$"), checkpoints=True)
    long_line = "head -c 1000000 /dev/zero; echo"
    agent.run(0, shell(f"{long_line}; seq -f r=%g 9999; printf r=10000"), prepare=["echo", "r=0"])
    assert agent.reports(0) == [[step, step] for step in range(1, 10001)]
    assert agent.run(0, ["echo", "r=7"], number=2)["hint"] is None
    # The count goes on from all the matches in the log, which has the one of `prepare` too.
    assert agent.reports(0, 2) == [[10002, 7.0]]


def test_a_number_that_is_printed_in_two_parts_is_read_whole(project):
    agent = Agent(project).setup(reports=pattern(STEPS))
    agent.run(0, shell("printf 'step 1 reward 12'; sleep 0.6; echo 3.5"))
    assert agent.reports(0) == [[1, 123.5]]


def test_a_pattern_that_finds_nothing_says_why(project):
    agent = Agent(project).setup(reports=pattern(STEPS))
    ended = agent.run(0, ["echo", "return 5"])
    assert ended["tail"] == "return 5" and "no line of the output matched" in ended["hint"]
    assert "`metric.pattern` held `five`" in agent.run(1, ["echo", "step 1 reward five"])["hint"]


@pytest.mark.parametrize("writer", [TENSORBOARDX, pytest.param(TORCH, marks=pytest.mark.frameworks)])
def test_event_files_are_followed_wherever_they_appear(project, writer):
    agent = Agent(project).setup(reports={"tensorboard": "charts/return"})
    text = f"""{writer}
writer = SummaryWriter(folder + "/runs/deep/one", flush_secs=0.1)
writer.add_text("notes", "x" * 5_000_000)
for step, value in [(0, 0.1), (300, float("-inf")), (5_000_000_000, -7)]:
    writer.add_scalar("charts/loss", 99, step)
    writer.add_scalar("charts/return", value, step)
while True:
    writer.flush()
    time.sleep(0.1)
"""
    agent.start(0, script(text), next_check=1000)
    agent.asked(0, 5_000_000_000)
    agent.answer(0, "prune")
    assert agent.ended(0)["exit"] == {"signal": "SIGTERM"}
    assert agent.reports(0) == [[0, 0.1], [300, "-inf"], [5_000_000_000, -7.0]]


def test_a_slowly_written_file_is_read_once_and_a_wrong_tag_lists_the_others(project):
    agent = Agent(project).setup(reports={"tensorboard": "reward"}, checkpoints=True)
    text = f"""{TENSORBOARDX}
for name, tag, steps in [("a", "reward", [1, 2]), ("b", "reward", [3]), ("c", "rewards", [1])]:
    with SummaryWriter(name) as writer:
        for step in steps:
            writer.add_scalar(tag, step / 2, step)
"""
    assert "no event file was written" in agent.run(1, script(text))["hint"]
    trickle = """
import glob
with open(folder + "/events.out.tfevents.1", "wb", buffering=0) as file:
    for byte in open(glob.glob("a/*")[0], "rb").read():
        file.write(bytes([byte]))
        time.sleep(0.003)
"""
    agent.run(0, script(trickle))
    assert agent.reports(0) == [[1, 0.5], [2, 1.0]]
    for number, command, copies in [(2, "true", 0), (3, "cat b/* >> $0", 1), (4, "cat b/* b/* b/* b/* > $0", 4)]:
        agent.run(0, [*shell(command), str(agent.folder(0) / "events.out.tfevents.1")], number)
        assert agent.reports(0, number) == [[3, 1.5]] * copies
    assert "the event files hold `rewards`" in agent.run(2, shell('cp c/* "$TUNE_DIR"'))["hint"]


TENSOR_WRITERS = {
    "torch": f"""{TORCH}
with SummaryWriter(folder) as writer:
    writer.add_scalar("r", 0.1, 1, new_style=True)
    writer.add_scalar("r", -2.5, 2, new_style=True, double_precision=True)
    writer.add_scalar("r", 0, 3, new_style=True)
""",
    "tensorflow": """import tensorflow as tf
with tf.summary.create_file_writer(folder + "/train").as_default():
    tf.summary.histogram("weights", [1.0, 2.0], step=1)
    tf.summary.scalar("r", 0.1, step=1)
    tf.summary.write("r", tf.constant(-2.5, tf.float64), step=2)
    tf.summary.write("r", tf.constant(0, tf.int64), step=3)
""",
}


@pytest.mark.frameworks
@pytest.mark.parametrize("framework", TENSOR_WRITERS)
def test_scalars_that_are_written_as_tensors(project, framework):
    agent = Agent(project).setup(reports={"tensorboard": "r"})
    ended = agent.run(0, script(TENSOR_WRITERS[framework]))
    assert agent.reports(0) == [[1, 0.1], [2, -2.5], [3, 0.0]], ended


def test_a_whole_study_prunes_a_script_that_only_prints(project):
    project.write(
        "run.sh", 'echo "step 1 reward -$TUNE_TRIAL"; test $TUNE_TRIAL = 0 || sleep 9999; echo step 3 reward 5'
    )
    project.write(
        "study.toml",
        f"""
        command = "sh run.sh"
        trials = 3
        space.x = {{ uniform = [0, 1] }}
        metric.pattern = '{STEPS}'
        pruner = {{ kind = "asha", min_step = 1, max_step = 3 }}
        resources.parallel = 1
        """,
    )
    project.tune("study.toml")
    assert [(run["state"], run["reports"][-1]) for run in project.runs()] == [
        ("completed", [3, 5.0]),
        ("pruned", [1, -1.0]),
        ("pruned", [1, -2.0]),
    ]


LOG_FILE = {"file": {"glob": "log.csv", "reward": "r", "step": "step"}}


def test_a_log_file_that_is_rewritten_gives_each_row_once_and_can_be_pruned(project):
    agent = Agent(project).setup(reports=LOG_FILE)
    agent.start(0, ["sleep", "9999"], next_check=1)
    agent.started(0)
    log = agent.folder(0) / "log.csv"
    versions = [
        "step,r\n1,0.5\n",
        "a,r,step\n,0.5,1\n7,0.25,2\n",
        "a,r,step\n,0.5,1\n7,0.25,2\n8,0.125,3\n9,0.1",
        "a,r,step\n9,0.1875,4\n",
    ]
    for step, text in enumerate(versions, 1):
        log.write_text(text)
        agent.asked(0, step)
        agent.answer(0, "continue" if step < 4 else "prune", step + 1)
    assert agent.ended(0)["exit"] == {"signal": "SIGTERM"}
    assert [report[:2] for report in agent.reports(0)] == [[1, 0.5], [2, 0.25], [3, 0.125], [4, 0.1875]]
    assert not agent.all("doubt") and not any(batch["by_socket"] for batch in agent.all("reports"))


def test_a_resumed_attempt_gives_only_the_rows_that_it_wrote(project):
    agent = Agent(project).setup(reports=LOG_FILE, checkpoints=True)
    attempts = [
        (r"printf 'step,r\n1,1\n2,2\n' > $0", [[1, 1], [2, 2]]),
        ("true", []),
        ("echo 2,3 >> $0", [[2, 3]]),
        (r"printf 'step,r\n3,4\n' > $0", [[3, 4]]),
    ]
    for number, (command, reports) in enumerate(attempts, 1):
        agent.run(0, [*shell(command), str(agent.folder(0) / "log.csv")], number)
        assert agent.reports(0, number) == reports
