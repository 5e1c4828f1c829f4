"""The jobs that `benchmarks.paths` times, on simulated tables. Each yields the name of every step it has done."""

import subprocess
import sys

import numpy as np
import pandas as pd

import ogive as og

READY = ""  # ends a job's preparation, which is not timed


def daily(n, rng):
    days = np.arange(n)
    cycles = 3 * np.sin(2 * np.pi * days / 365.25) + 1.5 * (days % 7 < 2)
    y = 40 + cycles + np.cumsum(rng.normal(0, 0.15, n)) + rng.normal(0, 0.7, n)
    return pd.DataFrame({"day": pd.date_range("1990", periods=n), "y": y})


def sites(n, rng):
    x = rng.uniform(0, 5000, (n, 2))
    waves = rng.normal(0, 1, (2, 60)) / np.geomspace(60, 1500, 60)
    field = np.cos(x @ waves + rng.uniform(0, 7, 60)) @ np.geomspace(0.03, 0.3, 60)
    return pd.DataFrame({"east": x[:, 0], "north": x[:, 1], "y": field + rng.normal(0, 0.15, n)})


def survey(n, rng):
    """Sites in a UTM zone, under the names that make them a place."""
    table = sites(n, rng)
    return pd.DataFrame({"easting": table.east + 500e3, "northing": table.north + 5400e3, "y": table.y})


def runs(n, rng):
    x = pd.DataFrame(rng.uniform(0, 1, (n, 5)), columns=list("abcde")).assign(kind=rng.choice(list("pqr"), n))
    y = np.sin(3 * x.a * x.b) + 2 * (x.c - 0.5) ** 2 + 0.5 * x.d + 0.4 * (x.kind == "q")
    return x.assign(y=y - 1.2 + rng.normal(0, 0.1, n))


def visits(n, rng):
    """Daily, with two known columns."""
    table = daily(n, rng).assign(rain=rng.gamma(0.5, 3, n).round(1), offer=rng.random(n) < 0.1)
    return table.assign(y=table.y - 2 * np.log1p(table.rain) + 4 * table.offer)


def labelled(n, rng, classes=2):
    table = runs(n, rng)
    return table.assign(
        y=pd.qcut(table.y + rng.normal(0, 0.1, n), classes, labels=list("uvw")[:classes]).astype(str)
    )


def counted(n, rng):
    table = daily(n, rng)
    return table.assign(y=rng.poisson(np.exp((table.y - table.y.mean()) / 6)))


def curves(n, rng):
    """Series of 20 irregular times, in three shapes."""
    name, t = np.repeat(np.arange(n), 20), rng.uniform(0, 1, 20 * n)
    y = np.sin(2 * np.pi * (t + name % 3 / 3)) + rng.normal(0, 0.2, n)[name] + rng.normal(0, 0.1, 20 * n)
    return pd.DataFrame({"name": [f"s{one}" for one in name], "t": t, "y": y})


def duels(n, rng):
    worth = rng.normal(0, 1, n // 10)
    a = rng.integers(0, len(worth), n)
    b = (a + rng.integers(1, len(worth), n)) % len(worth)
    won = worth[a] - worth[b] > rng.normal(0, 1, n)
    return pd.DataFrame({"winner": np.where(won, a, b), "loser": np.where(won, b, a)}).map("item {}".format)


def valley(**params):
    x = np.array(list(params.values()))
    return float(np.sum((x - 0.3) ** 2 + 0.1 * np.sin(9 * x * np.roll(x, 1))))


def modelling(make, **pinned):
    def job(n, rng):
        table = make(n, rng)
        x, y = table.drop(columns="y"), table.y
        yield READY
        post = og.fit(x, y, **pinned)
        yield "fit"
        post.predict(x).to_frame()
        yield "predict"
        post.summary()
        yield "summary"
        post.predict(x).sample(10, rng=0)
        yield "ten draws"
        if not post.classes:
            post.components().to_frame()
            yield "components"
            post.average(x).interval()
            yield "average"
        post.parameters()
        yield "parameters"
        post.update(x[:5], y[:5])
        yield "update"
        post.save("model.ogive")
        yield "save"
        og.load("model.ogive").predict(x[:1]).to_frame()
        yield "load"
        np.ravel(post.plot())[0].figure.savefig("plot.png")
        yield "plot"
        og.report(post, "report.html")
        yield "report"

    return job


def series_questions(n, rng):
    table = daily(n, rng)
    post = og.GP("matern + seasonal(period=1w)").fit(table[["day"]], table.y)
    yield READY
    og.forecast(table.day, table.y, "30d").to_frame()
    yield "forecast"
    post.derivative().interval()
    yield "derivative"
    og.evidence_for("trend", table[["day"]], table.y)
    yield "evidence_for"
    og.compare(table[["day"]], table.y, ["matern", "matern(nu=0.5) + linear"])
    yield "compare"


def known_columns(n, rng):
    table = visits(n + 90, rng)
    past, future = table[:n].drop(columns="y"), table[n:].drop(columns="y")
    yield READY
    ahead = og.forecast(past, table.y[:n], future=future, holidays="US")
    ahead.to_frame()
    yield "forecast, with holidays"
    ahead.totals("1mo").to_frame()
    yield "totals"
    og.cross_validate(past, table.y[:n])
    yield "cross_validate"


def explaining(n, rng):
    table, later = runs(n, rng), runs(n, rng)
    post = og.fit(x := table.drop(columns="y"), table.y)
    yield READY
    post.predict(later.drop(columns="y")).to_frame()
    yield "predict as many new rows"
    post.importance().to_frame()
    yield "importance"
    post.effect("a").to_frame()
    yield "effect"
    post.effect("a", "b").to_frame()
    yield "effect of two"
    post.anomalies()
    yield "anomalies"
    og.cross_validate(x, table.y)
    yield "cross_validate"


def surveying(n, rng):
    table = survey(n, rng)
    post = og.fit(x := table.drop(columns="y"), table.y)
    yield READY
    post.variogram().to_frame()
    yield "variogram"
    post.next_sites(5)
    yield "next_sites"
    post.anomalies()
    yield "anomalies"
    og.cross_validate(x, table.y, by="space")
    yield "cross_validate"


def many_series(n, rng):
    table = curves(n, rng)
    yield READY
    groups = og.fit_groups(table[["name", "t"]], table.y, by="name")
    yield "fit_groups"
    groups.predict(table[["name", "t"]])
    yield "predict"
    groups.save("groups.ogive")
    yield "save"
    og.load("groups.ogive")
    yield "load"
    og.cluster(table[["name", "t"]], table.y, by="name")
    yield "cluster"


def special_kernels(n, rng):
    table = sites(n, rng)
    x, outputs = table[["east", "north"]], pd.DataFrame({"y": table.y, "z": (rng.normal(0, 0.3, n) - table.y)[::2]})
    yield READY
    og.fit(x, outputs)
    yield "two related outputs"
    og.GP("deep(matern)").fit(x, table.y)
    yield "deep(matern)"


def preferences(n, rng):
    table = duels(n, rng)
    yield READY
    model = og.fit_preferences(table.winner, table.loser)
    yield "fit"
    model.ranking()
    yield "ranking"


def optimisation(n, rng):
    import optuna

    from ogive.optuna import OgiveSampler

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    yield READY
    og.minimize(valley, dict.fromkeys("abcd", og.Real(0, 1)), budget=n, rng=0).best_params  # noqa: B018
    yield "og.minimize"
    study = optuna.create_study(sampler=OgiveSampler(seed=0))
    study.optimize(lambda trial: valley(**{name: trial.suggest_float(name, 0, 1) for name in "abcd"}), n)
    yield "OgiveSampler"


def two_objectives(n, rng):
    space = dict.fromkeys("abcd", og.Real(0, 1))
    yield READY
    og.design(space, n, rng=0)
    yield "og.design"
    search = og.Optimizer(space, objectives={"loss": "min", "size": "max"}, rng=0)
    for _ in range(n):
        params = search.ask()
        search.tell(params, {"loss": valley(**params), "size": sum(params.values())})
    yield "ask and tell"
    search.result().front  # noqa: B018
    yield "front"


def estimators(n, rng):
    from ogive.sklearn import GPClassifier, GPRegressor

    table, labels = runs(n, rng), labelled(n, rng)
    yield READY
    GPRegressor().fit(x := table.drop(columns="y"), table.y).predict(x, return_std=True)
    yield "GPRegressor"
    GPClassifier().fit(x := labels.drop(columns="y"), labels.y).predict_proba(x)
    yield "GPClassifier"


def exploring(make):
    def job(n, rng):
        from ogive.explorer.session import Session
        from ogive.explorer.workbench.layout import Workbench
        from ogive.explorer.workbench.opening import on_arrays

        def send(**event):
            assert (message := session.handle(event)["message"]) is None, message

        table = make(n, rng)
        yield READY
        session = Session(Workbench.starting(on_arrays(table.drop(columns="y"), table.y)))
        send(type="open")
        yield "first page"
        session.finish()
        yield "search"
        send(id="parameter0", value=0.1, live=True)
        yield "slider"

    return job


def run(line):
    subprocess.run([sys.executable, "-m", "ogive", *line.split()], check=True, capture_output=True)
    return line


def write_space(goals):
    with open("space.toml", "w") as file:
        file.write(f"{goals}\n[parameters]\n" + "".join(f"{name} = {{low=0, high=1}}\n" for name in "abcde"))


def commands(n, rng):
    for make in daily, sites, runs, duels:
        make(n, rng).to_csv(f"{make.__name__}.csv", index=False)
    curves(n // 10, rng).to_csv("curves.csv", index=False)
    runs(n, rng)[[*"abcde", "y"]].to_csv("sheet.csv", index=False)
    write_space('maximize = "y"')
    yield READY
    yield run("forecast daily.csv --y y --horizon 30d")
    yield run("fit daily.csv --y y --model daily.ogive --report daily.html")
    yield run("components daily.ogive")
    yield run("fit sites.csv --y y --model sites.ogive")
    yield run("predict sites.ogive --grid 100 --plot map.png")
    yield run("fit runs.csv --y y --model runs.ogive")
    yield run("predict runs.ogive runs.csv")
    yield run("fit curves.csv --y y --by name")
    yield run("cluster curves.csv --y y --by name")
    yield run("rank duels.csv --winner winner --loser loser")
    yield run("suggest sheet.csv --space space.toml -n 4")


def commands_that_explain(n, rng):
    runs(n, rng).to_csv("runs.csv", index=False)
    runs(n, rng).to_csv("later.csv", index=False)
    run("fit runs.csv --y y --model runs.ogive")
    yield READY
    yield run("validate runs.csv --y y")
    yield run("explain runs.ogive")
    yield run("explain runs.ogive --effect a")
    yield run("anomalies runs.ogive")
    yield run("anomalies runs.ogive later.csv")


def commands_on_maps(n, rng):
    """A raster has twenty cells for each site."""
    survey(n, rng).to_csv("sites.csv", index=False)
    run("fit sites.csv --y y --crs EPSG:32632 --model sites.ogive")
    yield READY
    run(f"predict sites.ogive --cell {5000 / np.sqrt(20 * n):.0f} --above 0 -o map.tif")
    yield "predict sites.ogive --cell SIZE --above 0 -o map.tif"
    yield run("sites sites.ogive -n 5")
    yield run("validate sites.csv --y y --by space")


def commands_that_plan(n, rng):
    """The sheet and the design have a tenth as many rows as the series."""
    table = visits(n + 90, rng)
    table[:n].to_csv("visits.csv", index=False)
    table[n:].drop(columns="y").to_csv("weather.csv", index=False)
    runs(n // 10, rng).drop(columns="kind").eval("cost = a + c").to_csv("sheet.csv", index=False)
    write_space('maximize = "y"\nminimize = "cost"')
    yield READY
    yield run("forecast visits.csv --y y --future weather.csv --holidays US --totals 1mo")
    run(f"design first.csv --space space.toml -n {n // 10}")
    yield "design first.csv --space space.toml -n COUNT"
    yield run("suggest sheet.csv --space space.toml -n 4")


# A small, a usual and a large size: rows, or else series, duels or trials.
JOBS = {
    "series": (modelling(daily), (100, 2000, 20_000)),
    "series_questions": (series_questions, (100, 2000, 20_000)),
    "known_columns": (known_columns, (100, 1000, 10_000)),
    "explaining": (explaining, (50, 700, 7000)),
    "surveying": (surveying, (100, 2000, 20_000)),
    "map": (modelling(sites), (100, 2000, 20_000)),
    "table": (modelling(runs), (50, 700, 7000)),
    "labels": (modelling(labelled), (50, 700, 7000)),
    "three_classes": (modelling(lambda n, rng: labelled(n, rng, 3)), (50, 300, 3000)),
    "counts": (modelling(counted, likelihood="poisson"), (100, 2000, 20_000)),
    "many_series": (many_series, (9, 60, 600)),
    "special_kernels": (special_kernels, (50, 300, 3000)),
    "preferences": (preferences, (50, 1000, 10_000)),
    "optimisation": (optimisation, (15, 60, 600)),
    "two_objectives": (two_objectives, (15, 40, 400)),
    "scikit_learn": (estimators, (50, 300, 3000)),
    "explorer_series": (exploring(daily), (100, 2000, 20_000)),
    "explorer_table": (exploring(runs), (50, 300, 3000)),
    "commands": (commands, (60, 500, 5000)),
    "commands_that_explain": (commands_that_explain, (60, 500, 5000)),
    "commands_on_maps": (commands_on_maps, (60, 500, 5000)),
    "commands_that_plan": (commands_that_plan, (100, 500, 5000)),
}
