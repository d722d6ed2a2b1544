"""`optimize` and `load` in a real Jupyter kernel."""

import html

import pytest
from harness import PATIENCE, wait_until
from jupyter_client import KernelManager
from python_users import environment


class Notebook:
    def __init__(self, project):
        self.manager = KernelManager(transport="ipc", ip=str(project.root.parent / "k"))
        own_folders = {"IPYTHONDIR": str(project.root.parent / "ipython")}
        self.manager.start_kernel(cwd=project.root, env={**environment(project), **own_folders})
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(PATIENCE)

    def start(self, cell):
        return self.client.execute(cell, stop_on_error=False)

    def outputs(self, request, until=lambda content: False):
        """The contents of the cell's messages by their kind, until it has ended or one of them is the wanted one."""
        found = {}
        while True:
            message = self.client.get_iopub_msg(timeout=PATIENCE)
            kind, content = message["msg_type"], message["content"]
            if message["parent_header"].get("msg_id") == request:
                found.setdefault(kind, []).append(content)
                if until(content) or content.get("execution_state") == "idle":
                    return found

    def run(self, cell):
        return self.outputs(self.start(cell))

    def value(self, cell, form="text/plain"):
        outputs = self.run(cell)
        assert "error" not in outputs, "\n".join(outputs["error"][0]["traceback"])
        return outputs["execute_result"][0]["data"][form]


@pytest.fixture
def notebook(project):
    opened = Notebook(project)
    yield opened
    opened.client.stop_channels()
    opened.manager.shutdown_kernel(now=True)


DEFINITION = """
import os, time
from tune_client import load, optimize
data = [1, 2, 3]

def objective(x):
    while x == 3 and not os.path.exists("go"):
        open("waiting", "w").close()
        time.sleep(0.02)
    return sum(data) / x
"""
CALL = 'optimize(objective, {"x": [1, 2, 3]}, mode="grid", resources={"parallel": 1})'


def test_a_cells_function_is_tuned_interrupted_continued_and_shown(project, notebook):
    notebook.run(DEFINITION)
    running = notebook.start(CALL)
    wait_until((project.root / "waiting").exists)
    progress = notebook.outputs(running, until=lambda content: "2 completed" in str(content))
    assert "2 completed" in progress["update_display_data"][-1]["data"]["text/html"]
    notebook.manager.interrupt_kernel()
    assert notebook.outputs(running)["error"][0]["ename"] == "KeyboardInterrupt"
    assert notebook.value("study = load('objective.tune'); study.state, study.best_score") == "('interrupted', 6.0)"

    # The same function from another cell is no edit.
    project.write("go", "")
    notebook.run("\n\n" + DEFINITION)
    assert "3 completed" in notebook.value(CALL, "text/html")
    assert [run["attempts"] for run in project.runs("objective.tune")] == [1, 1, 2]
    inline = notebook.value("study.dashboard()", "text/html")
    assert inline.startswith("<iframe") and "<!doctype html>" in html.unescape(inline).lower()

    assert notebook.run(f"data.append(4); {CALL}")["error"][0]["ename"] == "ValueError"
    [error] = notebook.run("optimize(objective, {'x': [0]}, mode='grid', dir='zero.tune')")["error"]
    assert "return sum(data) / x" in error["evalue"] and "ZeroDivisionError" in error["evalue"]
