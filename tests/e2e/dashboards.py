"""Studies to look at, and a dashboard server for one."""

import http.client
import json
import re
from urllib.parse import urlencode, urlsplit

from harness import wait_until

GRID = "mode = 'grid'\nmetric.pattern = 'r=(?P<reward>\\S+)'\n"


class Served:
    def __init__(self, project, *arguments):
        self.process = project.start("dashboard", "study.toml", *arguments)
        self.url = wait_until(lambda: re.search(r"http://\S+(?=\n)", self.process.output()), "the address")[0]
        address = urlsplit(self.url)
        self.port, self.query = address.port, address.query

    def ask(self, path, *, method="GET", host=None, query=None):
        """The status, the headers and the body. `host` changes only the header: the request goes to this server."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        try:
            target = f"{path}?{self.query if query is None else query}"
            connection.request(method, target, headers={"Host": host} if host else {})
            response = connection.getresponse()
            return response.status, response.headers, response.read().decode()
        finally:
            connection.close()

    def json(self, path="/snapshot", **fields):
        status, _, body = self.ask(path, query=f"{self.query}&{urlencode(fields)}")
        assert status == 200, body
        return json.loads(body)


def shell_study(project, script, tables, status=0):
    """Runs a study whose script gets each parameter as a shell variable."""
    write_shell_study(project, script, tables)
    project.tune("study.toml", status=status)


def write_shell_study(project, script, tables):
    project.write("train.sh", 'for pair; do export "$pair"; done\n' + script)
    project.write("study.toml", f'command = "sh train.sh"\nargs.style = "{{name}}={{value}}"\nstudy_seed = 1\n{tables}')


def pruned_search(project):
    """Twelve trials with rungs, one that fails, and a confirmation. `lr` is the reward at every step."""
    script = """
        echo "hello from trial $TUNE_TRIAL"
        [ "$TUNE_TRIAL" = 5 ] && { echo "it broke"; exit 7; }
        for step in 1 3 9; do tune report "$lr" $step || exit 0; done
    """
    tables = """
        trials = 12
        sampler.kind = "random"
        resources.parallel = 2
        space.lr = { log_uniform = [1e-4, 1] }
        space.kind = ["a", "b"]
        space.depth = { int = [1, 4], when = { kind = "b" } }
        pruner = { kind = "asha", min_step = 1, max_step = 9 }
        confirm = { top = 2, seeds = 2 }
    """
    shell_study(project, script, tables)


def embedded(path, part="snapshot"):
    """The data in a page that was written as a file."""
    return json.loads(re.search(r'id="snapshot">(.*?)</script>', path.read_text())[1])[part]
