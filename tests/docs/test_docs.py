"""The manual: its examples run, its links resolve, and it names all that is public."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import gpuclust
from gpuclust import report
from gpuclust.cli import run
from gpuclust.cli.parser import build_parser, parse

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
# Other pages' commands need files, or a cluster, that only a reader has.
WALKED_THROUGH = ("README", "tutorial-", "other-tools")


def pages(holding):
    chosen = [page for page in PAGES if re.search(holding, text_of(page))]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


def commands(script):
    return [shlex.split(line, comments=True) for line in script.replace("\\\n", "").splitlines()]


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """Holds a small matrix under the names that the examples use."""
    monkeypatch.chdir(tmp_path)
    cohort = gpuclust.simulate_cohort()
    noise = np.random.default_rng(0).choice(cohort.matrix.columns, 400)
    matrix = cohort.matrix.iloc[:40][sorted({*cohort.gene_sets["subtype C markers"], *noise})]
    matrix.T.to_csv("expression.tsv", sep="\t")
    matrix.T.to_csv("expression.csv")


@pages(r"```python|```sh\ngpuclust")
def test_the_examples_run(page, readers_folder, monkeypatch, capsys):
    names, printed = {}, ""
    walked = page.name.startswith(WALKED_THROUGH)
    for language, block in FENCED.findall(text_of(page)):
        if language == "python":
            exec(compile(block, str(page), "exec"), names)
        elif language == "text" and walked:
            assert block in printed
        elif language == "sh" and walked:
            for program, *arguments in commands(block):
                if program == "cd":
                    monkeypatch.chdir(*arguments)
                elif program == "gpuclust" and arguments != ["demo"]:  # tests/cli runs the demo
                    assert run(arguments) == 0, capsys.readouterr().err
            printed = capsys.readouterr().out


@pages(r"\ngpuclust \w+ .*--")
def test_every_command_line_is_understood(page):
    scripts = [block for language, block in FENCED.findall(text_of(page)) if language == "sh"]
    for words in commands("".join(scripts)):
        if words[:1] == ["gpuclust"]:
            assert parse(words[1:])[0].endswith(words[1])


@pages(r"\]\(")
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCED.sub("", text_of(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", FENCED.sub("", text_of(target)))
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, link


def test_the_readme_links_to_every_page():
    readme = text_of(ROOT / "README.md")
    links = [f"({page.relative_to(ROOT).as_posix()})" for page in PAGES[1:]]
    assert [link for link in links if link not in readme] == []


def test_the_reference_names_every_function_and_option():
    in_api = set(re.findall(r"`(\w+)", text_of(ROOT / "docs" / "api.md")))
    assert {*gpuclust.__all__, *report.__all__} - in_api == {"__version__"}
    in_commands = set(re.findall(r"--[a-z][a-z-]+", text_of(ROOT / "docs" / "commands.md")))
    assert in_commands == {flag for flag in build_parser().flags if len(flag) > len("--k")}
