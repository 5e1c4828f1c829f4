"""Each page runs from top to bottom, in a folder that holds only `examples`.

That is its Python, and the lines of its shell blocks that call `ogive`. A TOML block that opens with a file's name,
as a comment, is written to that file.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from matplotlib import pyplot
from typer.testing import CliRunner

from ogive.cli.app import app

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = {
    page.relative_to(ROOT).as_posix(): page for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}


def run_command(line):
    words = shlex.split(line, comments=True)[1:]
    arguments, output = (words[:-2], words[-1]) if ">" in words else (words, None)
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.stderr}"
    if output:
        Path(output).write_text(result.stdout, "utf-8")


@pytest.fixture
def no_serving(monkeypatch):
    """`ogive explore` opens its file, but no port and no browser."""

    class Idle:
        url = launch_url = ""

        def __init__(self, *_, **__):
            self.run = lambda: None

    monkeypatch.setattr("ogive.explorer.server.Server", Idle)
    monkeypatch.setattr("webbrowser.open", lambda _: None)


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if BLOCK.search(page.read_text("utf-8"))])
def test_snippets_run(name, tmp_path, monkeypatch, request):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in BLOCK.findall(PAGES[name].read_text("utf-8")):
        if language == "python":
            exec(compile(block, name, "exec"), names)
        elif language == "toml" and (named := re.match(r"# (\S+\.toml)\n", block)):
            Path(named[1]).write_text(block, "utf-8")
        elif language in ("sh", ""):
            for line in re.findall(r"^ogive .*", block.replace("\\\n", " "), re.MULTILINE):
                if line.startswith("ogive explore"):
                    request.getfixturevalue("no_serving")
                run_command(line)
    pyplot.close("all")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    page = PAGES[name]
    for file, anchor in re.findall(
        r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", page.read_text("utf-8"))
    ):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{file}#{anchor}"


def test_the_measurements_are_the_recorded_ones(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks import publish

    page = publish.PAGE.read_text("utf-8")
    assert page == publish.with_tables(page), "run python -m benchmarks.publish"
    assert set(publish.PLACE.findall(page)) == {file.stem for file in publish.RECORDED.iterdir()}


def test_every_command_is_listed():
    commands = PAGES["docs/command-line.md"].read_text("utf-8")
    assert {one.callback.__name__ for one in app.registered_commands} - set(
        re.findall(r"`(\w+)`", commands)
    ) == set()
