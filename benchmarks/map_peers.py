"""The peers of `maps.py`, which runs this file in their environment: `python map_peers.py NAME CASE.npz`."""

import json
import sys
import time

import numpy as np


def gpboost(case):
    """Its Matérn in space and time with its default settings, which take 20 neighbours."""
    from gpboost import GPModel

    start = time.process_time()
    model = GPModel(gp_coords=case["x"], cov_function="matern_space_time", cov_fct_shape=0.5, gp_approx="vecchia")
    model.fit(y=case["y"], X=np.ones(len(case["y"])))
    fitting = time.process_time() - start
    found = model.predict(gp_coords_pred=case["new"], X_pred=np.ones(len(case["new"])), predict_var=True)
    return found["mu"], {"seconds": time.process_time() - start, "fitting": fitting}


def pykrige(case):
    """Ordinary kriging, with the exponential variogram that it fits itself."""
    from pykrige.ok import OrdinaryKriging

    start = time.process_time()
    model = OrdinaryKriging(*case["x"].T, case["y"], variogram_model="exponential")
    model.execute("points", *case["new"][:10].T)
    fitted = time.process_time()
    model.execute("points", *case["new"][:10].T)  # every call inverts the matrix again, which is no cost of a cell
    inverted = time.process_time()
    means = model.execute("points", *case["new"].T)[0]
    each = (time.process_time() - inverted - (inverted - fitted)) / len(means)
    return np.asarray(means), {"seconds": fitted - start + each * int(case["cells"]), "fitting": fitted - start}


if __name__ == "__main__":
    given = np.load(sys.argv[2])
    predicted, result = {"gpboost": gpboost, "pykrige": pykrige}[sys.argv[1]](given)
    print(json.dumps(result | {"rmse": float(np.sqrt(np.mean((predicted - given["truth"]) ** 2)))}))
