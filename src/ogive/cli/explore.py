"""`ogive explore`: the workbench and the tour, in the browser."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ogive.cli.reading import Inputs, reads_a_table
from ogive.cli.terminal import say, show
from ogive.errors import OgiveError

if TYPE_CHECKING:
    from ogive.tables import ReadOptions


@reads_a_table
def explore(
    reading: "ReadOptions",
    file: Annotated[
        str | None, Argument(metavar="[FILE]", help="A table or a model. Default: an empty plot.")
    ] = None,
    y: Annotated[
        str | None, Option("--y", "-y", metavar="COLUMN", help="The column to predict. Default: the last.")
    ] = None,
    x: Inputs = None,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free one.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """See and steer a model in the browser, or take the tour of Gaussian processes."""
    import webbrowser
    from threading import Thread

    from ogive.explorer.server import Server
    from ogive.explorer.workbench.layout import Workbench
    from ogive.explorer.workbench.opening import on_path

    if file is None and (y or x):
        raise OgiveError("--y and --x name columns of a table; give its FILE too")
    server = Server(None if file is None else Workbench.starting(on_path(file, reading, y, x or ())), port)
    show(server.url)
    say("The explorer is at that address. Press Ctrl-C to stop it; download what you want to keep first.")
    if not no_browser:  # a browser in the terminal would not return until it is closed
        Thread(target=webbrowser.open, args=[server.launch_url], daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.run()
