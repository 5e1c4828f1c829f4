"""The manual's table of moves is the code's. `python -m tests.selection.test_manual` writes it there."""

import re
from pathlib import Path

from ogive.selection.moves import LAST_MOVES, MOVES

PAGE = Path(__file__).parents[2] / "docs" / "choosing.md"


def as_markdown():
    rows = [f"| {one.what} | {one.when} | {one.by} | {one.log_odds:g} |" for one in (*MOVES, *LAST_MOVES)]
    return "\n".join(["| move | tried when | judged by | log odds against |", "|---|---|---|---|", *rows])


def up_to_date(text):
    return re.sub(r"^\| move \|.*?(?=\n\n)", lambda _: as_markdown(), text, count=1, flags=re.S | re.M)


def test_the_table_of_moves_is_up_to_date():
    assert as_markdown() in PAGE.read_text(), __doc__


if __name__ == "__main__":
    PAGE.write_text(up_to_date(PAGE.read_text()))
