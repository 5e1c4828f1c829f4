"""`ogive suggest --pairs`: a sheet with two settings in each row, and which of them was better."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ogive.cli.outputs import save_picture
from ogive.cli.terminal import cell_text, say, show, show_json
from ogive.errors import OgiveError
from ogive.optimize.description import naming
from ogive.optimize.pairs import PairOptimizer
from ogive.optimize.space import Params, Space
from ogive.tables import ReadOptions
from ogive.tables.runs import FAILED, Sheet
from ogive.words import aligned, counted

WINNER = "winner"
SIDES = ("a", "b")
TIES = ("tie", "draw", "equal", "same")
SKIPS = ("skip", "skipped", *FAILED)
MOST_LISTED = 3


def suggest_pairs(
    path: str, space: Space, reading: ReadOptions, n: int, seed: int, dry_run: bool, plot: str | None, as_json: bool
) -> None:
    columns = [f"{name}_{side}" for side in SIDES for name in space.names]
    sheet = Sheet(path, [*columns, WINNER], reading)
    rows = list(_rows(sheet, space))
    if account := sheet.account(len(rows)):
        say(account)
    search = PairOptimizer(space, rng=np.random.default_rng([seed, len(rows)]))
    for a, b, answer in rows:
        if answer in (*SIDES, *TIES):
            search.tell(*((b, a) if answer == "b" else (a, b)), tie=answer in TIES)
    for a, b, answer in rows:
        if answer in ("", *SKIPS):  # a skipped pair stays pending, so that it is not asked again
            search.add_pending(a, b)
    result = search.result() if search.comparisons else None
    if plot and result is None:
        raise OgiveError(
            f"there is nothing to draw, since no pair in {path} has a winner; leave out --plot for now"
        )
    new = search.ask(n)
    report: dict[str, Any] = {
        "done": len(search.comparisons),
        "ties": sum(one.tie for one in search.comparisons),
        "skipped": sum(answer in SKIPS for *_, answer in rows),
        "pending": sum(not answer for *_, answer in rows),
        "best": result and result.best_params,
        "leaders": result.leaders(MOST_LISTED) if result else [],
        "pairs": [{"a": a, "b": b, "prob_a": result and result.prob_prefer(a, b)} for a, b in new],
    }
    if plot and result:
        save_picture(result.figures(), plot)
    if new and not dry_run:
        sheet.add([dict(zip(columns, [*a.values(), *b.values()], strict=True)) for a, b in new])
    if as_json:
        show_json(report)
    else:
        show(_text(report))
    if new and not dry_run:
        say(f'Added {counted(n, "row")} to {path}. Under {WINNER}, write "a", "b", "tie" or "skip".')


def _rows(sheet: Sheet, space: Space) -> Iterator[tuple[Params, Params, str]]:
    """Each row's two settings and its answer. Rows with none of those are left out."""
    sides = [{name: sheet.values(f"{name}_{side}", p) for name, p in space.parameters.items()} for side in SIDES]
    for at, (row, cell) in enumerate(zip(sheet.rows, sheet.cells(WINNER), strict=True)):
        a, b = ({name: values[at] for name, values in side.items() if values[at] is not None} for side in sides)
        if not (a or b or cell):
            continue
        for side, params in zip(SIDES, (a, b), strict=True):
            with naming(f"{sheet.path}, row {row}, side {side}"):
                space.encode(params)
        if cell.lower() not in ("", *SIDES, *TIES, *SKIPS):
            raise OgiveError(
                f'{sheet.path}, row {row}: {WINNER} is {cell!r}; write "a", "b", "tie" or "skip", or leave it empty'
            )
        yield a, b, cell.lower()


def _text(report: Mapping[str, Any]) -> str:
    others = "".join(f", {report[kind]} {kind}" for kind in ("skipped", "pending") if report[kind])
    lines = [f"Pairs so far: {report['done']} answered ({report['ties']} tied){others}."]
    if leaders := report["leaders"]:
        table = [[*leaders[0]["params"], "chance of being the best compared"]]
        table += [[*map(cell_text, one["params"].values()), f"{one['prob_best']:.0%}"] for one in leaders]
        lines += ["", "Best so far:", *(f"  {line}" for line in aligned(table))]
    if pairs := report["pairs"]:
        table = [["", *pairs[0]["a"], "chance of winning" if leaders else ""]]
        for pair in pairs:
            chances = [f"{one:.0%}" for one in (pair["prob_a"], 1 - pair["prob_a"])] if leaders else ["", ""]
            table += [[s, *map(cell_text, pair[s].values()), one] for s, one in zip(SIDES, chances, strict=True)]
        lines += ["", "Compare next:", *(f"  {line}".rstrip() for line in aligned(table))]
    return "\n".join(lines)
