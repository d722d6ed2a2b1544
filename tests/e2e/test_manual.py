"""The tutorial and the how-to pages work as they are written, and the manual's links lead somewhere."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from harness import PATIENCE, REPOSITORY, TUNE

DOCS = REPOSITORY / "docs"
PAGES = [REPOSITORY / "README.md", *sorted(DOCS.rglob("*.md")), *sorted(REPOSITORY.glob("proto/*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    return [text for kind, text in BLOCK.findall(page.read_text()) if kind == language]


def put_on_path(project):
    programs = project.root.parent / "bin"
    programs.mkdir()
    (programs / "tune").symlink_to(Path(TUNE).resolve())
    project.env["PATH"] = f"{programs}:{Path(sys.executable).parent}:{project.environment()['PATH']}"


def shell(project, lines):
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", lines],
        cwd=project.root,
        env=project.environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, f"{lines}\n{done.stdout}"
    return done.stdout


def without_numbers(line):
    return re.sub(r"[\d.\s]+", " ", line).strip()


def test_the_tutorial_ends_with_a_confirmed_winner_that_beats_the_defaults(project):
    put_on_path(project)
    page = (DOCS / "tutorial.md").read_text()
    printed = ""
    for block in BLOCK.finditer(page):
        language, text = block.groups()
        if language == "sh":
            printed = shell(project, text)
        elif language == "text":
            # The search is random, so only a sample's first line is sure to come again, with other numbers.
            assert without_numbers(text.splitlines()[0]) in map(without_numbers, printed.splitlines())
        elif language == "toml":
            assert (project.root / "study.toml").read_text() == text
        else:
            [name] = re.findall(r"Save (?:it|this) as `(.+)`:\s*\Z", page[: block.start()])
            project.write(name, text)

    best = json.loads(project.tune("best", "study.toml", "--json").stdout)
    winner, [baseline] = best["trials"][0], best["baselines"]
    assert winner["confirmed"]["n"] == 6
    assert baseline["basis"] == "confirmation" and baseline["lead"] > 0
    assert best["warnings"] == []
    assert yaml.safe_load((project.root / "best.yaml").read_text()) == winner["params"]
    assert (project.root / "study.html").exists() and (project.root / "curves.png").exists()


@pytest.mark.parametrize("page", sorted(DOCS.glob("how-to/*.md")), ids=lambda page: page.stem)
def test_the_study_of_a_how_to_page_is_valid(project, page):
    [study] = blocks(page, "toml")
    if not study.startswith("command"):
        study = blocks(DOCS / "tutorial.md", "toml")[0] + study
    project.write("study.toml", study)
    assert project.tune("study.toml", "--dry-run").stdout.startswith("python")


def test_the_objective_that_was_moved_from_optuna_runs(project):
    put_on_path(project)
    page = DOCS / "how-to/other-tuners.md"
    model = "def make_model(lr, optimizer, momentum): return lr + momentum\ndef train_one_epoch(model): return model\n"
    project.write("train.py", blocks(page, "python")[0].partition("\nspace = ")[0] + model)
    project.write("study.toml", blocks(page, "toml")[0])
    project.tune("study.toml", "--set", "trials=4")
    for run in project.runs():
        assert run["score"] == pytest.approx(run["params"]["lr"] + run["params"].get("momentum", 0))


def prose(page):
    return BLOCK.sub("", page.read_text())


def links(page):
    """The file and the anchor of each link that stays in the repository."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.relative_to(REPOSITORY)}: {target}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert set(DOCS.rglob("*.md")) - {target for target, _ in links(REPOSITORY / "README.md")} == set()
