"""Clusters in words and numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ogive.clustering.fitted import FittedClusters
from ogive.clustering.mixture import DEGREES
from ogive.groups.labels import text_of
from ogive.kernels.durations import Duration
from ogive.queries.terms import short_text
from ogive.summaries.summary import Summary

SURE = 0.9
EXAMPLES, LONGEST_NAME = 3, 30


def summarise(found: FittedClusters) -> Summary:
    series, cutting, table = found.series, found.cutting, found.to_frame()
    points = [int(curve.counts.sum()) for curve in series.curves]
    means, clusters = found.bands(found.grid(), 0.95)["mean"], []
    noises = found.deviations.spec.noise.sd * np.sqrt(found.scales)
    for k, mean in enumerate(means):
        members = table[table.cluster == k]
        typical = members.assign(
            unsure=members.probability < SURE, off=(members.misfit - members.misfit.median()).abs()
        )
        clusters.append(
            {
                "cluster": k,
                "size": len(members),
                "unsure": int(typical.unsure.sum()),
                "noise_sd": float(noises[k]),
                "lowest": float(mean.min()),
                "highest": float(mean.max()),
                "examples": [
                    " / ".join(text_of(key)) for key in typical.sort_values(["unsure", "off"]).index[:EXAMPLES]
                ],
            }
        )
    facts: dict[str, Any] = {
        "target": found.target,
        "time": series.axis.name,
        "series": len(points),
        "rows": sum(points),
        "rows_left_out": series.left_out,
        "spikes": found.spikes,
        "removed": cutting.remove,
        "count": found.count,
        "chosen": found.chosen,
        "clusters": clusters,
        "kernel": found.prior.kernel.text(),
        "deviation": found.deviations.spec.kernel.text(),
        "noise_sd": found.deviations.spec.noise.sd,
        "degrees_of_freedom": found.df,
        "approximation": _approximation(found),
        "log_evidence": found.log_evidence,
    }
    lengths = f"{min(points):,} to {max(points):,}" if min(points) < max(points) else f"{min(points):,}"
    how = "chosen from the data" if found.chosen else "as asked"
    if found.chosen and found.count == 1:
        how = "since the series fall into no distinct groups; to slice them anyway, ask for a number of clusters"
    tails = f", tails of a t with {found.df:g} degrees of freedom" if found.df < DEGREES[-3] else ""
    noise = f"{facts['noise_sd']:.4g}"
    if noises.max() > 2 * noises.min():
        noise = f"{noises.min():.4g} to {noises.max():.4g} by cluster, with deviations in proportion"
    lines = [
        ("series", f"{len(points):,} of {found.target} along {series.axis.name}, with {lengths} points each"),
        *_adjustments(found),
        ("clusters", f"{found.count}, {how}"),
        ("mean curves", short_text(found.prior.kernel)),
        ("deviations", short_text(found.deviations.spec.kernel)),
        ("noise", f"sd {noise}{tails}"),
        ("inference", f"approximate: {facts['approximation']}"),
        ("log evidence", f"at least {found.log_evidence:,.2f}"),
    ]
    rows = [("cluster", "series", f"under {SURE:.0%} sure", "mean curve", "for example"), *map(_row, clusters)]
    return Summary.of_tables([lines, rows], facts)


def _adjustments(found: FittedClusters) -> Iterator[tuple[str, str]]:
    """Lines on what the fit did not see as it was given."""
    if found.series.left_out:
        yield "left out", f"{found.series.left_out:,} missing values"
    if found.spikes:
        yield "spikes", f"{found.spikes:,}, which count in misfit but not in memberships"
    if found.cutting.remove:
        yield "removed", "each series' level and scale" if found.cutting.remove == "scale" else "each series' level"


def _row(cluster: dict[str, Any]) -> tuple[str, ...]:
    names = (" ".join(name.split()) for name in cluster["examples"])
    examples = ", ".join(name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…" for name in names)
    reach = f"{cluster['lowest']:.4g} to {cluster['highest']:.4g}"
    return str(cluster["cluster"]), f"{cluster['size']:,}", f"{cluster['unsure']:,}", reach, examples


def _approximation(found: FittedClusters) -> str:
    curves, knots, parts = found.series.curves, found.prior.knots, ["variational"]
    if len(knots) < len(np.unique(np.concatenate([curve.times for curve in curves]))):
        parts.append(f"mean curves interpolated between {len(knots)} knots")
    if averaged := sum(bool(curve.counts.max() > 1) for curve in curves):
        width = found.cutting.width or 0.0
        step = width if found.series.axis.kind == "number" else Duration(width)
        parts.append(f"{averaged:,} series averaged over steps of {step:.3g}")
    return "; ".join(parts)
