import pytest
from typer.testing import CliRunner

from ogive.cli.app import app


@pytest.fixture
def ogive(tmp_path, monkeypatch):
    """Runs a command in an empty folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=None):
        return CliRunner().invoke(app, [str(one) for one in arguments], input=stdin, catch_exceptions=False)

    return run
