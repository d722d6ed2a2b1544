"""Which cards runs get: the real NVML wrapper over a stand-in for the library, and a stand-in for AMD's sysfs."""

import os

import pytest
from coordinator import Agent, attempt, resources, shell
from fake_gpus import change_gpus, install_amd_gpus, install_gpus, with_devices
from harness import wait_until

IDLE, BUSY = "util=0", "util=95,used=30000,procs=4242:29000"
GRAPHICS = {"total": 512, "used": 400, "simds": 24}
SHOW = "echo ${CUDA_VISIBLE_DEVICES-unset}/${CUDA_DEVICE_ORDER-unset}/$TUNE_DEVICE/$0; exec sleep 9999"


def agent_with(project, env=None, wrapper=(), **given):
    agent = Agent(project, env, wrapper).setup(resources=resources(**given))
    return agent, agent.wait("capacity")


def seen_by(agent, *runs):
    """Starts runs that stay, and gives each one's mask, order, device and `{tune.gpu}`."""
    for run in runs:
        agent.start(run, [*shell(SHOW), [{"hole": "gpu"}]])
    return [wait_until(lambda run=run: agent.log(run)).strip().split("/") for run in runs]


def masks(agent, *runs):
    return [seen[0] for seen in seen_by(agent, *runs)]


def latest(agent):
    return agent.all("capacity")[-1]


def survey(project, env=None, wrapper=(), **given):
    agent = Agent(project, env, wrapper)
    agent.send({"survey": resources(**given)})
    return agent.wait("gpus")


def test_runs_are_spread_over_the_idle_cards(project):
    install_gpus(project, f"{IDLE};{BUSY};util=1,used=750,total=8192,procs=9:700;{IDLE};{IDLE}")
    agent, capacity = agent_with(project, runs_per_gpu=2)
    assert (capacity["slots"], capacity["gpus"]) == (8, 4) and "GPU 1: busy (95%" in capacity["note"]
    assert seen_by(agent, 0, 1, 2) == [[card, "PCI_BUS_ID", "cuda:0", card] for card in "023"]
    assert masks(agent, 3, 4) == ["4", "0"]


def test_a_study_waits_for_a_card_and_keeps_it_when_its_own_runs_make_it_busy(project):
    install_gpus(project, f"{BUSY};used=9000")
    agent, capacity = agent_with(project, runs_per_gpu=2)
    assert capacity["slots"] == 0
    assert all(part in capacity["note"] for part in ["GPU 0: busy", "9000 of 40960 MiB", 'gpus = "all"'])
    change_gpus(project, f"{BUSY};{IDLE}")
    agent.wait("capacity", lambda capacity: capacity["slots"] == 2)
    assert masks(agent, 0) == ["1"]
    change_gpus(project, f"{IDLE};{BUSY}")
    agent.wait("capacity", lambda capacity: capacity["slots"] == 4)
    assert masks(agent, 1, 2, 3) == ["0", "0", "1"]


def test_two_studies_never_share_a_card_and_a_killed_ones_claim_vanishes(project):
    install_gpus(project, f"{IDLE};{IDLE}")
    first, second = (Agent(project, {"USER": "ann"}).setup(resources=resources()) for _ in range(2))
    assert first.wait("capacity")["slots"] == second.wait("capacity")["slots"] == 2
    assert masks(first, 0) + masks(second, 1) == ["0", "1"]
    first.start(2, ["true"])
    assert first.wait("declined") == attempt(2)
    assert latest(first)["slots"] == 1 and "GPU 1: claimed by another study" in latest(first)["note"]
    claimed = f"claimed by another study (pid {os.getpid()}, user ann, project/study.tune)"
    assert [card["reason"] for card in survey(project)["gpus"]] == [claimed] * 2
    assert f"is not usable: {claimed}" in " ".join(project.tune("gpus").stdout.split())
    second.process.kill()
    wait_until(lambda: latest(first)["slots"] == 2)
    assert masks(first, 3) == ["1"]


def test_an_unused_card_is_given_up(project):
    install_gpus(project, IDLE)
    first, _ = agent_with(project)
    first.run(0, ["true"])
    second, _ = agent_with(project)
    second.wait("capacity", lambda capacity: capacity["slots"] == 1)
    assert masks(second, 1) == ["0"] and first.process.poll() is None


def test_cards_that_are_asked_for_are_used_though_busy_or_claimed(project):
    install_gpus(project, f"{BUSY};{IDLE};uuid=GPU-{project.mark}")
    listed, capacity = agent_with(project, gpus={"listed": ["0", f"GPU-{project.mark[:8]}"]})
    assert capacity == {"slots": 2, "gpus": 2, "note": None} and masks(listed, 0, 1) == ["0", "2"]
    every, capacity = agent_with(project, gpus="all", runs_per_gpu=2, parallel=3)
    assert capacity["slots"] == 3 and masks(every, 2, 3, 4) == ["0", "1", "2"]


def test_runs_on_several_cards_get_disjoint_ones(project):
    install_gpus(project, ";".join([IDLE] * 5))
    agent, capacity = agent_with(project, gpus="all", gpus_per_run=2)
    assert capacity["slots"] == 2
    assert seen_by(agent, 0, 1) == [[cards, "PCI_BUS_ID", "cuda", cards] for cards in ["0,1", "2,3"]]


def test_only_an_inherited_masks_entries_are_handed_out_unchanged(project):
    install_gpus(project, ";".join([IDLE] * 4))
    agent, capacity = agent_with(project, {"CUDA_VISIBLE_DEVICES": "GPU-fa4e0001,3,-1,0"})
    assert capacity["slots"] == 2
    assert seen_by(agent, 0, 1) == [["GPU-fa4e0001", "unset", "cuda:0", "1"], ["3", "unset", "cuda:0", "3"]]


def test_without_a_mask_the_device_is_the_one_that_the_run_must_pick(project):
    install_gpus(project, ";".join([IDLE] * 4))
    agent, _ = agent_with(project, gpus={"listed": ["2"]}, mask=False)
    assert seen_by(agent, 0) == [["unset", "PCI_BUS_ID", "cuda:2", "2"]]
    agent, _ = agent_with(project, {"CUDA_VISIBLE_DEVICES": "3,2"}, gpus={"listed": ["2"]}, mask=False)
    assert seen_by(agent, 1) == [["3,2", "unset", "cuda:1", "2"]]


def test_cpu_slots_are_for_a_host_with_no_card_to_see(project):
    install_gpus(project, IDLE)
    cases = [
        ({"CUDA_VISIBLE_DEVICES": "", "FAKE_NVML_INIT": "18"}, "auto", ""),
        ({"CUDA_VISIBLE_DEVICES": "-1"}, "auto", "-1"),
        ({"CUDA_VISIBLE_DEVICES": "5,0"}, "auto", "5,0"),
        ({"FAKE_NVML_INIT": "9"}, "auto", "unset"),
        ({"FAKE_NVML_INIT": "18"}, "none", ""),
    ]
    for run, (env, gpus, mask) in enumerate(cases):
        agent, capacity = agent_with(project, env, gpus=gpus)
        assert capacity["gpus"] == 0 and 1 <= capacity["slots"] <= 8
        assert seen_by(agent, run) == [[mask, "unset", "cpu", "-1"]]


def test_a_schedulers_mask_is_enough_when_nvml_cannot_be_asked(project):
    install_gpus(project, "")
    agent, capacity = agent_with(project, {"CUDA_VISIBLE_DEVICES": "102,105", "FAKE_NVML_INIT": "9"}, gpus="all")
    assert capacity["slots"] == 2 and masks(agent, 0, 1) == ["102", "105"]


def test_what_cannot_be_had_is_an_error(project):
    install_gpus(project, f"{IDLE};{IDLE};err=15")
    cases = [
        ({"FAKE_NVML_INIT": "18"}, {}, "version mismatch"),
        ({"FAKE_NVML_INIT": "9"}, {"gpus": "all"}, "no NVIDIA driver"),
        ({"CUDA_VISIBLE_DEVICES": ""}, {"gpus": "all"}, "hides every card"),
        ({"CUDA_VISIBLE_DEVICES": "", "ROCR_VISIBLE_DEVICES": "0"}, {"gpus": "all"}, "hides every card"),
        ({}, {"gpus": {"listed": ["0", "7"]}}, "lists 7"),
        ({"CUDA_VISIBLE_DEVICES": "1"}, {"gpus": {"listed": ["0"]}}, "hidden by CUDA_VISIBLE_DEVICES=1"),
        ({}, {"gpus_per_run": 4}, "`gpus_per_run` is 4"),
        ({}, {"gpus_per_run": 3}, "GPU 2: lost"),
        ({}, {"gpus": {"listed": ["2"]}}, "GPU 2: lost"),
    ]
    for env, given, cause in cases:
        agent = Agent(project, env).setup(resources=resources(**given))
        assert cause in agent.wait("fatal")
        assert agent.process.wait() == 1 and not agent.all("capacity")


def test_mig_devices_are_slots_and_a_card_that_is_lost_is_left(project):
    install_gpus(project, "mig=2;util=-1,procs=na;util=-1,used=20000;err=15")
    agent, capacity = agent_with(project)
    assert capacity["slots"] == 3 and "GPU 2: busy" in capacity["note"] and "GPU 3: lost" in capacity["note"]
    first, second, whole = masks(agent, 0, 1, 2)
    assert first[:4] == second[:4] == "MIG-" and first != second and whole == "1"
    change_gpus(project, "mig=2;err=15;used=20000;err=15")
    agent.wait("capacity", lambda capacity: "GPU 1: lost" in capacity["note"])
    agent.send({"kill": attempt(2)})
    agent.ended(2)
    assert latest(agent)["slots"] == 2


@pytest.mark.parametrize("flags", [[], ["-DOLD_DRIVER", "-DNO_SHUTDOWN"]])
def test_a_survey_gives_each_card_a_reason(project, flags):
    install_gpus(project, f"name=Big,used=100;used=20000;procs=1:5+2:-1;err=4;{IDLE}", *flags)
    found = survey(project, {"CUDA_VISIBLE_DEVICES": "0,1,2,3"}, idle={"processes": 0})
    assert [(card["usable"], card["reason"]) for card in found["gpus"]] == [
        (True, "idle"),
        (False, "busy (0% utilization, 20000 of 40960 MiB used)"),
        (False, "busy (0% utilization, 0 of 40960 MiB used, 2 processes)"),
        (False, "no permission to use it"),
        (False, "hidden by CUDA_VISIBLE_DEVICES=0,1,2,3"),
    ]
    assert (found["gpus"][0]["name"], found["gpus"][0]["memory_used_mib"]) == ("Big", 100)
    assert found["capacity"]["slots"] == 1


def test_a_mask_is_enough_where_there_is_a_driver_but_no_library(project):
    project.env["CUDA_VISIBLE_DEVICES"] = None
    machine = with_devices(project, "nvidiactl")
    assert "cannot be loaded" in Agent(project, wrapper=machine).setup().wait("fatal")
    for run, gpus in [(0, "all"), (2, "auto")]:
        cards = [f"GPU-{project.mark}-{run}", f"GPU-{project.mark}-{run + 1}"]
        agent, capacity = agent_with(project, {"CUDA_VISIBLE_DEVICES": ",".join(cards)}, machine, gpus=gpus)
        assert capacity["slots"] == 2 and masks(agent, run, run + 1) == cards


def test_an_exclusive_card_takes_one_run_unless_mps_shares_it(project):
    install_gpus(project, f"mode=3;{IDLE};mode=2;mode=3,procs=9:100")
    mps = {"CUDA_MPS_PIPE_DIRECTORY": str(project.root / "mps")}
    agent, capacity = agent_with(project, mps, runs_per_gpu=2)
    assert capacity["slots"] == 3 and masks(agent, 0, 1, 2) == ["0", "1", "1"]
    for part in ["one run at a time on GPU 0,", "GPU 2: its compute mode prohibits", "exclusive-process mode)"]:
        assert part in capacity["note"]
    project.write("mps/control", "")
    agent.wait("capacity", lambda capacity: capacity["slots"] == 6)


def test_once_a_card_is_forbidden_masks_hold_uuids(project):
    uuids = [f"GPU-{project.mark}-{index}" for index in (1, 2)]
    install_gpus(project, f"err=4;uuid={uuids[0]};uuid={uuids[1]}")
    # A scheduler's mask counts the permitted cards from 0.
    for run, env in [(0, {}), (2, {"CUDA_VISIBLE_DEVICES": "0,1"})]:
        agent, _ = agent_with(project, env, gpus="all")
        assert [(seen[0], seen[3]) for seen in seen_by(agent, run, run + 1)] == [(uuids[0], "1"), (uuids[1], "2")]
    agent, _ = agent_with(project, gpus={"listed": ["2"]}, mask=False)
    assert seen_by(agent, 4)[0][2] == "cuda:1"


def test_the_processes_memory_counts_on_a_card_that_has_no_reading_to_go_by(project):
    cards = {
        "numa=1,used=30000": True,
        "numa=2,used=30000,procs=9:100": True,
        "numa=2,procs=9:3000+10:3000": False,
        "numa=3,util=90": False,
        "total=0,procs=9:176": True,
        "total=0,procs=9:9000000": False,
        "total=0,procs=9:-1": False,
    }
    install_gpus(project, ";".join(cards))
    assert [card["usable"] for card in survey(project)["gpus"]] == list(cards.values())


def amd_masks(agent, *runs):
    for run in runs:
        shown = "/".join(f"${{{layer}_VISIBLE_DEVICES-unset}}" for layer in ("ROCR", "HIP", "CUDA"))
        agent.start(run, shell(f"echo {shown}; exec sleep 9999"))
    return [wait_until(lambda run=run: agent.log(run)).strip() for run in runs]


def test_idle_amd_cards_are_found_and_numbered_as_rocm_does(project):
    busy = {"util": 95, "used": 30000, "procs": {7: 29000}}
    machine = install_amd_gpus(project, [{"forbidden": True}, {"procs": {7: 0}}, busy, {}, GRAPHICS])
    cards = survey(project, wrapper=machine)["gpus"]
    assert [(card["id"], card["usable"], card["processes"]) for card in cards] == [
        ("0", True, 0),
        ("1", False, 1),
        ("2", True, 0),
        ("3", False, 0),
    ]
    assert (cards[0]["name"], cards[0]["uuid"]) == ("Fake Instinct", f"GPU-00{project.mark[:12]}01")
    assert "30000 of 65536 MiB" in cards[1]["reason"] and "part of the CPU" in cards[3]["reason"]
    agent, capacity = agent_with(project, wrapper=machine)
    assert capacity["slots"] == 2 and amd_masks(agent, 0, 1) == ["0/0/unset", "2/0/unset"]


def test_a_laptops_amd_graphics_leave_it_its_cpu_slots(project):
    machine = install_amd_gpus(project, [GRAPHICS])
    assert agent_with(project, wrapper=machine, parallel=3)[1] == {"slots": 3, "gpus": 0, "note": None}
    assert agent_with(project, wrapper=machine, gpus="all")[1]["gpus"] == 1


def test_a_strix_halo_is_used_and_judged_by_the_memory_that_it_shares(project):
    machine = install_amd_gpus(project, [{"total": 512, "used": 400, "simds": 80, "gtt": 98304}])
    (card,) = survey(project, wrapper=machine)["gpus"]
    assert (card["usable"], card["memory_total_mib"]) == (True, 98304)


def test_partitions_that_share_a_uuid_are_claimed_one_by_one(project):
    machine = install_amd_gpus(project, [{"part_of": 0}] * 3)
    agent, _ = agent_with(project, wrapper=machine)
    assert amd_masks(agent, 0, 1) == ["0/0/unset", "1/0/unset"]
    assert [card["usable"] for card in survey(project, wrapper=machine)["gpus"]] == [False, False, True]


def test_amds_two_layers_of_masks_are_heeded(project):
    machine = install_amd_gpus(project, [{}] * 4)
    cases = [
        ({"CUDA_VISIBLE_DEVICES": "3"}, "all", "3/0/0"),
        ({"ROCR_VISIBLE_DEVICES": "1,2", "HIP_VISIBLE_DEVICES": "1"}, "all", "2/0/unset"),
        ({"ROCR_VISIBLE_DEVICES": "2", "CUDA_VISIBLE_DEVICES": "2"}, "all", "2/0/0"),
        ({"CUDA_VISIBLE_DEVICES": ""}, "auto", "unset/unset/"),
        ({"ROCR_VISIBLE_DEVICES": "1", "CUDA_VISIBLE_DEVICES": ""}, "auto", "1/unset/"),
        ({"HIP_VISIBLE_DEVICES": "", "CUDA_VISIBLE_DEVICES": "1"}, "auto", "unset//1"),
        ({"ROCR_VISIBLE_DEVICES": "1", "GPU_DEVICE_ORDINAL": "3"}, "all", "1/0/unset"),
        ({}, "none", "//"),
    ]
    for run, (env, gpus, seen) in enumerate(cases):
        agent, capacity = agent_with(project, env, machine, gpus=gpus)
        assert capacity["gpus"] == (gpus == "all") and amd_masks(agent, run) == [seen]


def test_a_schedulers_amd_mask_is_enough_with_no_driver_to_ask(project):
    env = {"CUDA_VISIBLE_DEVICES": None, "ROCR_VISIBLE_DEVICES": "102,105"}
    agent, capacity = agent_with(project, env, with_devices(project), gpus="all")
    assert capacity["slots"] == 2 and amd_masks(agent, 0, 1) == ["102/0/unset", "105/0/unset"]


def test_a_whole_study_waits_for_a_card_and_runs_on_it(project):
    install_gpus(project, f"{BUSY};{BUSY}")
    project.write(
        "study.toml",
        """
        command = "tune report 1 1"
        trials = 3
        space.x = { uniform = [0, 1], arg = "" }
        """,
    )
    study = project.start("study.toml")
    wait_until(lambda: "GPU 1: busy" in study.output())
    change_gpus(project, f"{BUSY};{IDLE}")
    assert study.wait() == 0, study.output()
    assert [run["gpus"] for run in project.runs()] == [["1"]] * 3
