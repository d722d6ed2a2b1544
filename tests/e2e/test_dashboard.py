"""`tune dashboard`: its guards, and the numbers that it hands to the page."""

import json
import signal
import socket
from collections import Counter
from pathlib import Path

import pytest
from dashboards import Served, embedded, pruned_search, shell_study, write_shell_study
from harness import wait_until

ONE_TRIAL = "trials = 1\nspace.x = { uniform = [0, 1] }\n"


@pytest.fixture
def served(project):
    shell_study(project, "tune report 1 1", ONE_TRIAL)
    return Served(project)


def test_every_path_needs_the_token_and_a_local_host(project, served):
    other = Served(project)
    assert other.query != served.query
    for path in ["/", "/snapshot", "/trial/0", "/curves", "/table"]:
        for query in ["", "token=", served.query[:-1], other.query]:
            assert served.ask(path, query=query)[0] == 403
        for host in ["example.test", f"localhost.example.test:{served.port}"]:
            assert served.ask(path, host=host)[0] == 403
    for path in ["/", "/snapshot", "/trial/0"]:
        # The second is what a browser sends through `ssh -L`.
        for host in [None, "localhost:9"]:
            status, headers, _ = served.ask(path, host=host)
            assert status == 200
            assert "default-src 'none'" in headers["Content-Security-Policy"]
            assert "unsafe" not in headers["Content-Security-Policy"]


def test_it_only_reads_and_only_on_loopback(project, served):
    def files():
        return {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}

    before = files()
    for method in ["POST", "PUT", "DELETE"]:
        assert served.ask("/snapshot", method=method)[0] == 405
    for path in ["/trial/1", "/trial/-1", "/trial/../journal.jsonl", "/journal.jsonl"]:
        assert served.ask(path)[0] in (400, 404)
    for path, query, status in [("/curves", "trials=0,x", 400), ("/curves", "", 400), ("/table", "columns=x", 404)]:
        assert served.ask(path, query=f"{served.query}&{query}")[0] == status
    assert list(served.json("/curves", trials="0,7", metric="unknown")) == ["0"]
    assert served.json()["answer"]["winner"]["trials"] == [0]
    assert files() == before
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [row[1] for row in sockets if row[1].endswith(f":{served.port:04X}") and row[3] == "0A"]
    assert listening == [f"0100007F:{served.port:04X}"]
    served.process.send_signal(signal.SIGINT)
    assert served.process.wait() == 130


def test_mistakes_are_named_and_cost_nothing(project):
    write_shell_study(project, "tune report 1 1", ONE_TRIAL)
    assert "has not been started" in project.tune("dashboard", "study.toml", status=None).stderr
    project.tune("study.toml")
    text = (project.root / "study.toml").read_text()
    assert "left alone" in project.tune("dashboard", "study.toml", "--output", "study.toml", status=2).stderr
    assert (project.root / "study.toml").read_text() == text
    assert "missing/page.html" in project.tune("dashboard", "study.toml", "--output=missing/page.html", status=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in project.tune("dashboard", "study.toml", "--port", port, status=1).stderr


def test_env_stays_off_the_page_when_printed_or_edited_away(project):
    script = 'echo "key $API_KEY, PIN_KEY=$PIN_KEY"; tune report 1 1; exit $TUNE_TRIAL'
    tables = """
        trials = {}
        space = {{ x = {{ uniform = [0, 1] }}, hf_token = "constant-secret" }}
        env = {{ API_KEY = "{}", PIN_KEY = 731 }}
    """
    shell_study(project, script, tables.format(1, "first-secret"))
    served = Served(project)
    served.json()
    write_shell_study(project, script, tables.format(2, "second-secret"))
    project.tune("study.toml", "--accept-changes")
    project.tune("dashboard", "study.toml", "--output", "page.html")
    everything = [served.ask(path)[2] for path in ["/", "/snapshot", "/trial/0", "/trial/1"]]
    for text in [*everything, (project.root / "page.html").read_text()]:
        assert "-secret" not in text
        assert "PIN_KEY=731" not in text
    for trial in range(2):
        assert served.json(f"/trial/{trial}")["runs"][0]["log"] == ["key [hidden], PIN_KEY=[hidden]"]


def test_hooks_stay_off_the_page_when_they_fail_or_are_edited(project):
    tables = 'trials = {0}\nspace.x = {{ uniform = [0, 1] }}\nhooks.run_end = "echo token{0}-secret; exit 1"'
    shell_study(project, "tune report 1 1", tables.format(1))
    write_shell_study(project, "tune report 1 1", tables.format(2))
    project.tune("study.toml", "--accept-changes")
    assert "token2-secret" in (project.root / "study.tune/hooks.log").read_text()
    project.tune("dashboard", "study.toml", "--output", "page.html")
    assert "-secret" not in (project.root / "page.html").read_text()


def test_compute_and_savings_agree_with_the_export(project):
    pruned_search(project)
    project.tune("dashboard", "study.toml", "--output", "page.html")
    snapshot, export = embedded(project.root / "page.html"), project.export()
    runs = [run for trial in export["trials"] for run in trial["runs"]]
    steps = [run["reports"][-1][0] for run in runs if run["purpose"] == "search" and run["reports"]]
    assert snapshot["saving"]["share"] == pytest.approx(1 - sum(steps) / (9 * len(steps)))
    assert snapshot["spent"] == pytest.approx(sum(run["seconds"] for run in runs))
    for spent, trial in snapshot["completions"]:
        moment = export["trials"][trial]["runs"][0]["history"][-1]["ended"]
        attempts = [attempt for run in runs for attempt in run["history"] if attempt["started"] < moment]
        assert spent == pytest.approx(sum(min(one["ended"], moment) - one["started"] for one in attempts))
    assert len(snapshot["completions"]) == snapshot["counts"]["completed"]
    assert (snapshot["answer"]["winner"]["trials"], snapshot["rungs"]) == ([export["best"]], [1, 3])
    assert [(axis["name"], axis["log"]) for axis in snapshot["axes"]] == [("lr", 1), ("kind", 0), ("depth", 0)]


def test_the_table_aggregates_tasks_as_the_study_does_or_says_that_it_cannot(project):
    script = "v=50; [ $m = spiky ] && v=30; [ $m$task = spikyA ] && v=100; echo r=$v"
    tables = r"""
        mode = "grid"
        metric.pattern = 'r=(?P<reward>\S+)'
        space.m = ["even", "spiky"]
        tasks.values = ["A", "B", "C"]
        tasks.range = { A = [0, 100], B = [0, 100], C = [0, 100] }
    """
    for aggregate, heading, marks, note in [
        ("median", "aggregate", ["best", "tied"], "--stat median"),
        ("worst", "mean", ["tied", "best"], "the ranks go by the worst task"),
    ]:
        write_shell_study(project, script, f"{tables}tasks.aggregate = '{aggregate}'")
        project.tune("study.toml", "--accept-changes")
        project.tune("dashboard", "study.toml", "--output", "page.html")
        table = embedded(project.root / "page.html", "tables")[0]["table"]
        last = table["columns"][-1]
        assert (last["heading"], [cell["mark"] for cell in last["cells"]]) == (heading, marks)
        assert note in " ".join(table["notes"])


def test_a_file_has_extra_metrics_for_all_the_cells_of_a_configuration_or_for_none(project):
    names = [f"m{number}" for number in range(50)]
    pattern = " ".join(f"(?P<{name}>\\S+)" for name in names)
    tables = f"""
        mode = "grid"
        metric.pattern = 'r=(?P<reward>\\S+) {pattern}'
        space = {{ x = {{ int = [1, 22] }}, env = ["small", "large"], seed = {{ int = [1, 5] }} }}
    """
    script = f'[ $env = large ] && x=${{x}}00; echo "r=$((100 * seed + x)){" 1" * len(names)}"'
    shell_study(project, script, tables)
    project.tune("dashboard", "study.toml", "--output", "page.html")
    lines = (project.root / "page.html").read_text().split('id="details">')[1].split("</script>")[0].splitlines()
    kept = Counter(dict(trial["params"])["x"] for trial in map(json.loads, lines) if trial["runs"][0]["metrics"])
    assert kept == {str(x): 10 for x in range(3, 23)}
    assert embedded(project.root / "page.html")["trials_with_metrics"] == 200


def test_a_long_curve_keeps_its_spikes_and_is_read_once(project):
    script = """
        if [ $TUNE_TRIAL = 0 ]; then
            awk 'BEGIN { for (i = 1; i <= 20000; i++) print "r=" (i == 7777 ? 900 : i == 12345 ? -900 : i % 7) }'
        else
            echo r=1; until [ -e more ]; do sleep 0.05; done; echo r=2; sleep 1000
        fi
    """
    tables = "trials = 2\nspace.x = { uniform = [0, 1] }\nmetric.pattern = 'r=(?P<reward>\\S+)'\nresources.parallel = 1"
    write_shell_study(project, script, tables)
    project.start("study.toml")
    wait_until((project.root / "study.tune/curves/1.jsonl").exists)
    served = Served(project)

    def curve(trial):
        served.json()
        return served.json("/curves", trials=trial)[str(trial)][0]["curve"]["raw"]

    wait_until(lambda: curve(1)["y"])
    long = curve(0)
    assert len(long["x"]) <= 1024
    assert {(7777, 900), (12345, -900)} <= set(zip(long["x"], long["y"], strict=True))

    (project.root / "study.tune/curves/0.jsonl").unlink()
    (project.root / "more").touch()
    wait_until(lambda: curve(1)["y"] == [1, 2])
    assert curve(0) == long


def test_an_unchanged_study_is_not_sent_again_and_a_fresh_one_is(project, served):
    revision = served.json()["revision"]
    assert served.ask("/snapshot", query=f"{served.query}&have={revision}")[0] == 204
    write_shell_study(project, "tune report 5 1", ONE_TRIAL)
    project.tune("study.toml", "--fresh")
    _, _, body = served.ask("/snapshot", query=f"{served.query}&have={revision}")
    assert json.loads(body)["trials"][0]["score"]["mean"] == 5
    assert served.json("/curves", trials=0)["0"][0]["curve"]["raw"]["y"] == [5]
