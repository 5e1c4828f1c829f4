"""The list of commands, and how each of them ends."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import ogive
from ogive.cli.anomalies import anomalies
from ogive.cli.cluster import cluster
from ogive.cli.compare import compare
from ogive.cli.design import design
from ogive.cli.explain import explain
from ogive.cli.explore import explore
from ogive.cli.fit import fit
from ogive.cli.forecast import forecast
from ogive.cli.predict import predict
from ogive.cli.questions import average, components, derivative, parameters
from ogive.cli.rank import rank
from ogive.cli.sites import sites
from ogive.cli.suggest import suggest
from ogive.cli.terminal import say
from ogive.cli.validate import validate
from ogive.errors import OgiveError


@contextmanager
def _without_traceback() -> Iterator[None]:
    """Ends with a message on anything that is no bug."""
    try:
        yield
        return
    except OgiveError as error:
        message = str(error)
    except MemoryError:
        message = "out of memory; use fewer rows or columns, or a machine with more"
    except KeyboardInterrupt:
        say("Interrupted.")
        raise typer.Exit(130) from None
    except OSError as error:
        if error.filename is None:  # Python would flush the failed output again as it ends
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise typer.Exit(141) from None
        message = str(error)
    say(f"Error: {message}")
    raise typer.Exit(1)


class _Commands(TyperGroup):
    def make_context(self, *args: Any, **settings: Any) -> Any:
        with _without_traceback():  # --help and --version write from here
            return super().make_context(*args, **settings)

    def invoke(self, ctx: Any) -> Any:
        with _without_traceback():
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
                result = super().invoke(ctx)
            sys.stdout.flush()
            return result


# Rich's help pages would double the time to start.
app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"ogive {ogive.__version__}", flush=True)
        raise typer.Exit


@app.callback()
def _ogive(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Gaussian processes: from a table to a calibrated prediction."""


app.command()(fit)
app.command()(predict)
app.command()(forecast)
app.command()(validate)
app.command()(anomalies)
app.command()(explain)
app.command()(components)
app.command()(derivative)
app.command()(average)
app.command()(sites)
app.command()(parameters)
app.command()(compare)
app.command()(cluster)
app.command()(rank)
app.command()(design)
app.command()(suggest)
app.command()(explore)
