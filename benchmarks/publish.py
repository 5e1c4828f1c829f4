"""Writes the recorded tables into docs/performance.md, each between `<!-- table NAME -->` and `<!-- end -->`.

A benchmark leaves its tables in `results/tables/`. Those that are named here replace the ones in `recorded/`, which
git keeps, so that a trial run or a part of a benchmark reaches the page only on request.
"""

import argparse
import csv
import re
import shutil
from pathlib import Path

from benchmarks.harness import LATEST

RECORDED = Path(__file__).parent / "recorded"
PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
PLACE = re.compile(r"^<!-- table (\S+) -->\n.*?^<!-- end -->$", re.DOTALL | re.MULTILINE)


def as_markdown(name: str) -> str:
    with (RECORDED / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        (_, release), header, *rows = csv.reader(file)
    lines = [f"| {' | '.join(row)} |".replace("MISSED", "**missed**") for row in (header, *rows)]
    lines.insert(1, "|" + "---|" * len(header))
    return "\n".join(
        [f"<!-- table {name} -->", "", *lines, "", f"*Measured on release {release}.*", "<!-- end -->"]
    )


def with_tables(page: str) -> str:
    return PLACE.sub(lambda place: as_markdown(place[1]), page)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="tables of the latest runs to record, such as dense.peers")
    for name in parser.parse_args().names:
        shutil.copy(LATEST / f"{name}.csv", RECORDED)
    PAGE.write_text(with_tables(PAGE.read_text("utf-8")), "utf-8")
