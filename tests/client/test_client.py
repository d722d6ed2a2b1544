"""The client alone, in a real process, against a socket whose replies the test chooses."""

import json
import os
import signal
import sys
import threading

import pytest
from harness import PATIENCE
from scripted import RANKS, converse, go_on, python


def prune(request):
    return {"decision": "prune", "step": request.get("step")}


def never_check(request):
    return {"decision": "continue", "next_check": None}


def test_outside_tune_reporting_does_nothing_and_the_rest_has_defaults():
    script = """
from tune_client import *
report(1.0, 1); finish(2.0)
print(should_stop(1.0, 2), params(), run_dir(), run_dir("out"), device(), device("auto"), seed(), seed(7))
"""
    assert python("-c", script).stdout == "False {} . out cpu auto 0 7\n"


def test_inside_a_run_the_rest_comes_from_the_environment(tmp_path):
    (tmp_path / "params.json").write_text('{"lr": 0.1, "name": "é"}', encoding="utf-8")
    done = python(
        "-c",
        "from tune_client import *; print(ascii(params()), run_dir() / 'x', device('auto'), seed(7))",
        TUNE_PARAMS=str(tmp_path / "params.json"),
        TUNE_DIR="/run",
        TUNE_DEVICE="cuda:0",
        TUNE_SEED="0",
        LC_ALL="C",
    )
    assert done.stdout == "{'lr': 0.1, 'name': '\\xe9'} /run/x cuda:0 0\n"


def test_neither_importing_nor_reporting_loads_a_slow_module():
    script = """
import os, sys
before = set(sys.modules)
import tune_client
print(*set(sys.modules) - before)
"""
    assert set(python("-S", "-c", script).stdout.split()) == {"__future__", "tune_client", "tune_client._link"}
    done = converse(
        """
        import sys
        before = set(sys.modules)
        report(1.0, 1, {"loss": 2.0})
        print(*set(sys.modules) - before)
        """
    )
    assert set(done.stdout.split()) <= {"_socket"}


def test_a_prune_ends_the_script_with_status_0_through_except_exception():
    script = """
        try:
            report(1.0, 1)
        except Exception:
            print("swallowed")
        finally:
            print("cleaned up")
        print("went on")
    """
    done = converse(script, prune)
    assert (done.stdout, done.stderr) == ("cleaned up\n", "")


@pytest.mark.parametrize("decision", ["prune", "pause", "from a later release"])
def test_any_other_decision_stops_for_good(decision):
    done = converse(
        "print(should_stop(1.0, 5), should_stop(1.0, 0), finish(3.0))",
        lambda request: {"decision": decision, "next_check": 100, "unknown": [{"field": 1.5}]},
    )
    assert done.stdout == "True True None\n"
    assert len(done.requests) == 1


def test_each_report_leaves_at_once_even_if_the_process_then_dies():
    script = """
        import os
        for step in range(5000):
            report(step / 3, step)
        os.kill(os.getpid(), 9)
    """
    done = converse(script, never_check, status=-9)
    assert [(request["step"], request["reward"]) for request in done.requests] == [(n, n / 3) for n in range(5000)]
    assert sum("reply" not in request for request in done.requests) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("report(None, 1)", "TypeError: tune: `reward` must be a number, not None"),
        ("report('1.5', 1)", "TypeError: tune: `reward` must be a number, not str '1.5'"),
        ("report([1.5], 1)", "TypeError: tune: `reward` must be a number, not list [1.5]"),
        ("finish(None)", "TypeError: tune: `reward` must be a number, not None"),
        ("report(1.0, '3')", "TypeError: tune: `step` must be a number"),
        ("report(1.0, -1)", "ValueError: tune: `step` must be a non-negative number"),
        ("report(1.0, float('nan'))", "ValueError: tune: `step` must be a non-negative number"),
        ("report(1000, -12.5)", "not -12.5; the order is (reward, step)"),
        ("report(1.0, 1, {'loss': 'low'})", "TypeError: tune: metric `loss` must be a number"),
        ("report(1.0, 1, {3: 1.0})", "TypeError: tune: a metric's name must be a string"),
        ("report(1.0, 1, 0.5)", "TypeError: tune: `metrics` must be a dict of numbers"),
    ],
)
def test_a_bad_value_is_named_and_never_sent(call, message):
    done = converse(call, status=1)
    assert message in done.stderr
    assert done.requests == []


def test_numpy_scalars_become_plain_numbers():
    script = """
        import numpy as np
        report(np.float64(0.1), np.int64(1))
        report(np.float32(0.5), 2e0, {"done": np.True_})
        report(np.array(-np.inf), np.array([3], dtype=np.uint8))
        for bad in np.zeros(3), np.str_("1.5"), np.complex64(1):
            try:
                report(bad, 4)
            except TypeError as error:
                print(error)
    """
    done = converse(script, interpreter=sys.executable)
    assert [json.dumps(list(request.values())[1:]) for request in done.requests] == [
        "[0.1, 1]",
        '[0.5, 2, {"done": 1.0}]',
        "[-Infinity, 3]",
    ]
    assert len(done.stdout.splitlines()) == 3
    assert "must be one number, not ndarray of shape (3,)" in done.stdout


def test_an_error_reply_raises_and_the_connection_goes_on():
    script = """
        try:
            report(1.0, 1)
        except ValueError as error:
            print(error)
        report(1.0, 2)
    """
    done = converse(script, lambda request: {"error": "too many metrics"} if request["step"] == 1 else go_on(request))
    assert done.stdout == "tune: too many metrics\n"
    assert [len(lines) for lines in done.connections] == [2]


@pytest.mark.parametrize(
    ("ranks", "sent"),
    [
        *[({name: "0"}, 2) for name in RANKS],
        *[({name: "1"}, 0) for name in RANKS],
        ({"RANK": "0", "SLURM_PROCID": "1"}, 2),
        ({"RANK": "2", "LOCAL_RANK": "0"}, 0),
        ({"LOCAL_RANK": "0", "SLURM_PROCID": "2"}, 0),
        ({"RANK": "-1", "LOCAL_RANK": "-1"}, 2),
    ],
    ids=str,
)
def test_only_rank_0_is_recorded_even_when_set_after_the_import(ranks, sent):
    done = converse(f"import os; os.environ.update({ranks}); report(1.0, 1); finish(1.0)")
    assert len(done.requests) == sent


def test_a_fractional_step_waits_only_from_a_fractional_check_on():
    done = converse(
        "for step in 0.25, 1, 1.25, 1.5, 2.0: report(1.0, step)",
        lambda request: {"decision": "continue", "step": request["step"], "next_check": 1.5},
    )
    sent = [(repr(request["step"]), "reply" not in request) for request in done.requests]
    assert sent == [("0.25", True), ("1", False), ("1.25", False), ("1.5", True), ("2", True)]


def test_any_text_can_name_a_metric():
    names = ["plain/name", "é 中", 'a "b"', "back\\slash", "new\nline", "\x7f", ""]
    done = converse(f"report(1.0, 1, dict.fromkeys({names!a}, 2))")
    assert list(done.requests[0]["metrics"]) == names


def test_the_public_socket_module_is_used_when_the_private_one_has_changed():
    script = """
        import socket, sys
        sys.modules["_socket"] = sys.modules["_json"] = None
        print(should_stop(1.0, 1, {'"': 2}))
    """
    assert converse(script, lambda request: {"step": 1, "decision": "prune"}).stdout == "True\n"


def test_a_missing_socket_raises(tmp_path):
    done = python("-c", "import tune_client; tune_client.report(1, 1)", TUNE_SOCKET="/tmp/absent/socket", status=1)
    assert "ConnectionError: tune: cannot reach TUNE_SOCKET (/tmp/absent/socket)" in done.stderr


@pytest.mark.parametrize("reply", [None, b"garbage\n", b"[1]\n", b'{"decision\n'])
def test_a_socket_that_hangs_up_or_talks_nonsense_raises(reply):
    assert "ConnectionError: tune:" in converse("report(1.0, 1)", lambda request: reply, status=1).stderr


def test_a_socket_that_dies_between_checks_raises_and_sends_no_sigpipe():
    script = """
        import itertools, signal, socket, tune_client
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        report(1.0, 0)
        tune_client._link.LINK._connection.socket.shutdown(socket.SHUT_WR)
        report(1.0, 1)
    """
    assert "Broken pipe" in converse(script, never_check, status=1).stderr


def test_a_default_socket_timeout_does_not_cut_off_a_verdict():
    def slowly(request):
        threading.Event().wait(0.05)
        return prune(request)

    assert (
        converse("import socket; socket.setdefaulttimeout(1e-4); print(should_stop(1, 1))", slowly).stdout == "True\n"
    )


def test_threads_share_one_connection_without_mixing_lines():
    script = """
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda step: report(1.0, step), range(2000)))
    """
    done = converse(script, lambda request: {"decision": "continue", "next_check": 1000})
    assert len(done.connections) == 1
    assert sorted(request["step"] for request in done.requests) == list(range(2000))


def test_a_child_forked_while_a_thread_awaits_a_reply_gets_its_own_connection(tmp_path):
    child_reported = threading.Event()

    def answer(request):
        if request["step"] == 1:
            (tmp_path / "waiting").touch()
            child_reported.wait(PATIENCE)
        child_reported.set()
        return go_on(request)

    script = """
        import os, threading, time
        thread = threading.Thread(target=report, args=(1.0, 1))
        thread.start()
        while not os.path.exists("waiting"):
            time.sleep(0.005)
        if os.fork() == 0:
            report(1.0, 2)
            os._exit(0)
        assert os.wait()[1] == 0
        thread.join()
        report(1.0, 3)
    """
    done = converse(script, answer, cwd=tmp_path)
    assert [[request["step"] for request in lines] for lines in done.connections] == [[1, 3], [2]]


def interrupt_then(second_reply, signal_number):
    """Answers a report of the script's pid with a signal, and only after a second request with `continue`."""
    second = threading.Event()

    def answer(request):
        if request.get("step") != 1:
            second.set()
            return second_reply(request)
        os.kill(int(request["reward"]), signal_number)
        second.wait(PATIENCE)
        return go_on(request)

    return answer


def test_after_keyboard_interrupt_in_mid_exchange_no_stale_reply_is_read():
    script = """
        import os, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            report(os.getpid(), 1)
        except KeyboardInterrupt:
            print(should_stop(1.0, 2))
    """
    assert converse(script, interrupt_then(prune, signal.SIGINT)).stdout == "True\n"


def test_a_signal_handler_may_report_in_mid_exchange():
    script = """
        import os, signal
        signal.signal(signal.SIGTERM, lambda *_: finish(7.0))
        report(os.getpid(), 1)
        report(1.0, 2)
    """
    done = converse(script, interrupt_then(go_on, signal.SIGTERM))
    assert [[request["type"] for request in lines] for lines in done.connections] == [["report", "report"], ["finish"]]
