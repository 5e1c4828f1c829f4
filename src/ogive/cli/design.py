"""`ogive design`: a first set of runs that fills the space."""

import os
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ogive.cli.outputs import check_outputs
from ogive.cli.reading import reads_a_table
from ogive.cli.suggest import read_runs, turn_at
from ogive.cli.terminal import say
from ogive.words import counted, in_prose

if TYPE_CHECKING:
    from ogive.tables import ReadOptions


@reads_a_table
def design(
    reading: "ReadOptions",
    space: Annotated[str, Option("--space", metavar="SPACE.toml", help="What may be varied.")],
    n: Annotated[int, Option("-n", metavar="COUNT", min=1, help="How many runs.")],
    runs: Annotated[
        str | None, Argument(metavar="[RUNS]", help="A CSV or xlsx sheet to start or add to. Default: print CSV.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="The same sheet and seed give the same runs.")] = 0,
) -> None:
    """Spread runs over the space, within its constraints and between any that the sheet has."""
    import numpy as np
    import pandas as pd

    from ogive.optimize.description import naming, read_description
    from ogive.optimize.designs import filling
    from ogive.tables import write_table
    from ogive.tables.runs import space_of

    plan = read_description(space)
    with naming(space):
        settings = space_of(plan)
    if runs is None or runs == "-":
        new = filling(settings, n, np.random.default_rng([seed, 0]))
        write_table(pd.DataFrame(new).reindex(columns=list(dict.fromkeys([*settings.names, *plan.outcomes]))))
        return
    check_outputs(os.path.expanduser(runs), inputs=[space, plan.pool])
    with turn_at(runs):
        sheet, earlier = read_runs(runs, plan, settings, reading)
        sheet.add(
            filling(settings, n, np.random.default_rng([seed, len(earlier)]), [run.params for run in earlier])
        )
    task = f' Fill in {in_prose(plan.outcomes)}, or write "failed".' if plan.outcomes else ""
    say(f"Added {counted(n, 'row')} to {runs}.{task}")
