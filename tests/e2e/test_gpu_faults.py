"""A card that makes runs fail is left, and a run that fails by itself is not excused."""

import pytest
from coordinator import Agent, attempt, resources, shell
from fake_gpus import change_gpus, install_gpus
from harness import wait_until

IDLE, FILLED = "util=0", "used=40000,procs=4242:39900"
OUT_OF_MEMORY = "echo 'torch.OutOfMemoryError: CUDA out of memory.'; exit 1"


def agent_with(project, cards, **given):
    install_gpus(project, cards)
    agent = Agent(project).setup(resources=resources(**{"gpus": "all", **given}))
    agent.wait("capacity")
    return agent


def slots(agent):
    return agent.all("capacity")[-1]["slots"]


def test_a_filled_card_is_left_and_taken_back(project):
    agent = agent_with(project, f"{IDLE};{IDLE}")
    change_gpus(project, f"{FILLED};{IDLE}")
    assert agent.run(0, ["false"])["card_fault"] is None
    ended = agent.run(1, shell(OUT_OF_MEMORY))
    assert ended["card_fault"].startswith("GPU 0: another program holds 40000 of its 40960 MiB")
    assert ended["interrupted"] and slots(agent) == 1 and ended["card_fault"] in agent.all("capacity")[-1]["note"]
    agent.run(1, ["true"], 2)
    assert agent.started(1, 2)["gpus"] == ["1"]
    change_gpus(project, f"{IDLE};{IDLE}")
    wait_until(lambda: slots(agent) == 2)


def test_a_card_with_a_hardware_error_is_left(project):
    agent = agent_with(project, f"{IDLE};{IDLE}")
    ended = agent.run(0, shell("echo 'RuntimeError: CUDA error: uncorrectable ECC error encountered'; exit 1"))
    assert ended["card_fault"].startswith("GPU 0: a run met an uncorrectable error") and ended["interrupted"]
    assert agent.run(0, ["false"], 2)["card_fault"] is None
    assert (agent.started(0, 2)["gpus"], slots(agent)) == (["1"], 1)


def test_a_run_that_is_too_large_for_a_free_card_fails_and_clears_the_card_that_it_blamed(project):
    agent = agent_with(project, f"used=9000;{IDLE}")
    assert agent.run(0, shell(OUT_OF_MEMORY))["card_fault"] and slots(agent) == 1
    ended = agent.run(0, shell(OUT_OF_MEMORY), 2)
    assert (ended["card_fault"], ended["out_of_memory"], ended["interrupted"], slots(agent)) == (None, True, False, 2)


def test_a_card_that_was_asked_for_while_half_full_is_not_blamed_for_that(project):
    agent = agent_with(project, "used=25000,procs=4242:25000")
    assert agent.run(0, shell(OUT_OF_MEMORY))["card_fault"] is None


def test_memory_that_the_studys_own_runs_hold_is_no_fault_of_the_card(project):
    agent = agent_with(project, IDLE, runs_per_gpu=2)
    agent.start(0, shell("echo $$; exec sleep 9999"))
    change_gpus(project, f"used=40000,procs={wait_until(lambda: agent.log(0)).strip()}:39900")
    assert agent.run(1, shell(OUT_OF_MEMORY))["card_fault"] is None


def test_memory_that_may_be_the_studys_own_is_blamed_only_once(project):
    agent = agent_with(project, IDLE, runs_per_gpu=2)
    for run, is_excused in [(0, True), (2, False)]:
        agent.start(run, ["sleep", "9999"])
        agent.started(run)
        change_gpus(project, FILLED)
        assert bool(agent.run(run + 1, shell(OUT_OF_MEMORY))["card_fault"]) == is_excused
        change_gpus(project, IDLE)
        agent.send({"kill": attempt(run)})
        agent.ended(run)
        wait_until(lambda: slots(agent) == 2)


@pytest.mark.parametrize(
    ("card", "script", "cause"),
    [
        ("mode=3,procs=4242:300", "exit 1", "exclusive-process"),
        (FILLED, "echo 'cuDNN error: CUDNN_STATUS_NOT_INITIALIZED'; exit 1", "another program"),
    ],
)
def test_a_card_can_fail_a_run_in_other_ways(project, card, script, cause):
    agent = agent_with(project, IDLE)
    change_gpus(project, card)
    assert cause in agent.run(0, shell(script))["card_fault"] and slots(agent) == 0


def test_no_run_is_excused_for_ever(project):
    agent = agent_with(project, ";".join([IDLE] * 4))
    for number in (1, 2, 3, 4):
        cards = ";".join(["err=15"] * number + [IDLE] * (4 - number))
        ended = agent.run(0, shell(f"echo '{cards}' > cards; mv cards \"$FAKE_NVML_FILE\"; exit 1"), number)
        assert ended["card_fault"] == (f"GPU {number - 1}: lost: it has fallen off the bus" if number < 4 else None)


def test_a_study_loses_no_trial_to_a_card_that_another_program_fills(project):
    install_gpus(project, f"{IDLE};{IDLE}")
    script = f"""
        if [ $TUNE_TRIAL = 0 ]; then echo '{FILLED};{IDLE}' > cards; mv cards "$FAKE_NVML_FILE"
        elif [ $CUDA_VISIBLE_DEVICES = 0 ]; then {OUT_OF_MEMORY}; fi
        tune report 1 1
    """
    project.write("train.sh", script)
    head = 'command = "sh train.sh"\ntrials = 12\nseeds.count = 1\n'
    project.write("study.toml", head + "space.x.uniform = [0, 1]\nresources.parallel = 1")
    done = project.tune("study.toml")
    assert "GPU 0: another program holds" in " ".join((done.stdout + done.stderr).split())
    assert [(run["state"], run["gpus"]) for run in project.runs()] == [("completed", ["0"])] + [
        ("completed", ["1"])
    ] * 11
