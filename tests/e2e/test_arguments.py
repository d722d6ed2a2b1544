"""Values reach real parsers, and a real shell, exactly as the study file gives them."""

import json
import shlex
import subprocess
import sys

import pytest

AWKWARD = "two words; $(touch ran) `x` $HOME ${a.b} 'single' \"double\" a,b=c [*]#é \\' \\${x} end\\"
VALUES = {
    "tiny": 1e-12,
    "negative": -1e-05,
    "whole": -3.0,
    "large": 9007199254740993,
    "million": 1000000,
    "on": True,
    "off": False,
    "layers": [64, -1],
    "tags": ["a b", "c,d"],
    "text": AWKWARD,
    "path": "/a/b c.yaml",
}
SPACE = "".join(f"{name} = {{ choice = [{json.dumps(value)}] }}\n" for name, value in VALUES.items()).replace(
    "[1000000]", "[1e6]"
)
FIELDS = """
import dataclasses, json
@dataclasses.dataclass
class Config:
    tiny: float = 0
    negative: float = 0
    whole: float = 0
    large: int = 0
    million: int = 0
    on: bool = False
    off: bool = True
    layers: list[int] = dataclasses.field(default_factory=list)
    tags: list[str] = dataclasses.field(default_factory=list)
    text: str = ""
    path: str = ""
"""
ARGPARSE = """
import argparse, json
parser = argparse.ArgumentParser()
for name, kind in dict(tiny=float, negative=float, whole=float, large=int, million=int, text=str, path=str).items():
    parser.add_argument("DASH" + name, type=kind)
parser.add_argument("DASHon", action=BOOLS)
parser.add_argument("DASHoff", action=BOOLS)
parser.add_argument("DASHlayers", type=int, LISTS)
parser.add_argument("DASHtags", LISTS)
got = vars(parser.parse_args())
"""
CLICK = """
import click, json
kinds = dict(tiny=float, negative=float, whole=float, large=int, million=int, text=str, path=str)
options = [click.Option([f"--{name}"], type=kind) for name, kind in kinds.items()]
options += [click.Option(["--on/--no-on"], default=False), click.Option(["--off/--no-off"], default=True)]
options += [click.Option(["--layers"], type=int, multiple=True), click.Option(["--tags"], multiple=True)]
got = click.Command("train", params=options, callback=dict).main(standalone_mode=False)
"""
HYDRA = """
import hydra, json, omegaconf
got = {}
@hydra.main(version_base=None)
def main(config):
    got.update(omegaconf.OmegaConf.to_container(config, resolve=True))
main()
"""


def argparse_script(dash, bools, lists):
    return ARGPARSE.replace("DASH", dash).replace("BOOLS", bools).replace("LISTS", lists)


PARSERS = {
    "argparse": (argparse_script("--", "argparse.BooleanOptionalAction", "nargs='+'"), None, "no-flag", "words"),
    "argparse-single-dash": (
        argparse_script("-", "'store_true'", "action='append'"),
        "-{name} {value}",
        "flag",
        "repeat",
    ),
    "tyro": (FIELDS + "import tyro\ngot = vars(tyro.cli(Config))\n", None, "no-flag", "words"),
    "draccus": (FIELDS + "import draccus\ngot = vars(draccus.parse(Config))\n", None, "value", "brackets"),
    "click": (CLICK, "--{name} {value}", "no-flag", "repeat"),
}


def received(project, script, tables, command=f"{sys.executable} train.py", top=""):
    project.write("train.py", script + "\nopen('got.json', 'w').write(json.dumps(got))\n")
    project.write("study.toml", f"command = {json.dumps(command)}\nmode = 'grid'\n{top}\n{tables}")
    project.tune("study.toml")
    assert not (project.root / "ran").exists()
    return json.loads((project.root / "got.json").read_text())


def typed(values):
    return {name: (type(value), value) for name, value in values.items()}


@pytest.mark.parametrize("parser", PARSERS)
def test_a_parser_gets_the_values_of_the_study_file(project, parser):
    script, style, bools, lists = PARSERS[parser]
    spelling = f"bools = '{bools}'\nlists = '{lists}'\n" + (f"style = '{style}'\n" if style else "")
    assert typed(received(project, script, f"[space]\n{SPACE}[args]\n{spelling}")) == typed(VALUES)


def test_draccus_gets_text_that_looks_like_yaml_if_its_arg_quotes_it(project):
    space = """[space]\ntext = { value = "a: b #c", arg = '''--{name}="'{value}'"''' }\n"""
    assert received(project, PARSERS["draccus"][0], space)["text"] == "a: b #c"


@pytest.mark.parametrize("shell", ["false", "true"])
def test_hydra_gets_the_values_of_the_study_file(project, shell):
    texts = {"number": "1e-3", "boolean": "True", "nothing": "null", "empty": "", "inner": [AWKWARD, [1.0]]}
    space = SPACE + "".join(f"{name} = {{ choice = [{json.dumps(value)}] }}\n" for name, value in texts.items())
    space += "copy = { choice = ['${million}'], quote = false }\n"
    space = space.replace("] }\n", "], arg = '+{name}={value}' }\n").replace(
        "false }", "false, arg = '+copy={value}' }"
    )
    got = received(project, HYDRA, f"[space]\n{space}[args]\nstyle = 'hydra'", top=f"shell = {shell}\ndir = 'a b,=c'")
    assert typed(got) == typed(VALUES | texts | {"copy": 1000000})
    assert len(list((project.root / "a b,=c").glob("runs/*/.hydra"))) == 1


def test_a_value_stays_text_wherever_a_script_puts_it(project):
    value = AWKWARD + "\ntouch ran\n"
    places = """{x} "<{x}>" '<{x}>' a{x}b "$(printf '%s.' "{x}")" "$X" {tune.args}"""
    script = f"""# it's {{x}}
        : "$(echo ')')" $((1 + ({{n}})))
        {sys.executable} train.py {places} | cat"""
    tables = f"[space]\nx = [{json.dumps(value)}]\ny = [{json.dumps(value)}]\nn = 2\n[env]\nX = '{{x}}'"
    got = received(project, "import json, sys\ngot = sys.argv[1:]", tables, command=script, top="shell = true")
    assert got[:7] == [value, f"<{value}>", f"<{value}>", f"a{value}b", f"{value}.", value, f"--y={value}"]


def test_a_line_of_a_dry_run_can_be_pasted(project):
    script, _, bools, lists = PARSERS["argparse"]
    ran = received(project, script, f"[space]\n{SPACE}[args]\nbools = '{bools}'\nlists = '{lists}'")
    (project.root / "got.json").unlink()
    (line,) = project.tune("study.toml", "--dry-run").stdout.splitlines()
    subprocess.run(line, shell=True, cwd=project.root, check=True)
    assert json.loads((project.root / "got.json").read_text()) == ran
    assert "--tiny=0.000000000001" in shlex.split(line)
