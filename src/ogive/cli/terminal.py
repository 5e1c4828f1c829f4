"""Results go to standard output; messages and progress go to standard error."""

import json
import math
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from ogive.progress import listening

_PATIENCE = 0.5  # seconds of work before a progress bar is worth showing


def say(message: str) -> None:
    """A message, on standard error."""
    _write(message, sys.stderr)


def show(result: object) -> None:
    """A result for people to read, on standard output."""
    _write(str(result), sys.stdout)


def cell_text(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def show_json(result: Any) -> None:
    json.dump(_plain(result), sys.stdout, indent=2, default=str)
    print()


def _plain(value: Any) -> Any:
    """JSON has no arrays of NumPy's, and no NaN."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _printable(text: str) -> str:
    """Text from a user's file must not steer the terminal."""
    return re.sub(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda found: ascii(found[0])[1:-1], text
    )


def _write(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    print(_printable(text).encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


@contextmanager
def progress_bar() -> Iterator[None]:
    """At a terminal, shows the progress that the library reports inside the block."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    started = time.monotonic()
    shown: dict[bool, TaskID] = {}  # Rich cannot take a total back, so work of unknown length has its own bar

    def update(task: str, done: int, total: int | None) -> None:
        counted = total is not None
        if counted not in shown:
            shown[counted] = bar.add_task("", total=total)
        for kind, line in shown.items():
            bar.update(line, visible=kind == counted)
        bar.update(shown[counted], description=_printable(task), completed=done, total=total)
        if time.monotonic() - started > _PATIENCE:
            bar.start()

    try:
        with listening(update):
            yield
    finally:
        if bar.live.is_started:
            bar.stop()
