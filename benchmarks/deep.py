"""`deep(matern)` beside the default Matérn, both through `gp.fit`, and beside GPyTorch's deep kernel on one case.

Scores are means over seeds or splits, on held-out noisy targets. Times are processor seconds for a fit.
"""

import time

import numpy as np

import ogive as og
from benchmarks.harness import Split, options, print_table, scores, uci

# Columns, rows, noise sd, and the function of inputs in [-1, 1] and of their projections a and b.
SIMULATED = {
    "step": (1, 100, 0.1, lambda x, a, b: np.sign(x[:, 0] - 0.2) / 2),
    "step on a wave": (1, 200, 0.1, lambda x, a, b: (np.abs(x[:, 0]) < 0.4) + np.sin(4 * x[:, 0]) / 2),
    "slanted step": (2, 200, 0.1, lambda x, a, b: 1.0 * (a > 0.1)),
    "hidden projection": (10, 200, 0.1, lambda x, a, b: np.sin(3 * a) + a**2 / 2),
    "two projections": (8, 300, 0.1, lambda x, a, b: np.sin(3 * a) * b + np.exp(-4 * b**2)),
    "fast wave on a projection": (10, 200, 0.1, lambda x, a, b: np.sin(8 * a)),
    "smooth": (2, 100, 0.1, lambda x, a, b: np.sin(3 * x[:, 0]) + x[:, 0] * np.cos(4 * x[:, 1])),
    "few rows": (3, 20, 0.1, lambda x, a, b: np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2]),
    "pure noise": (5, 100, 1.0, lambda x, a, b: 0 * a),
}
SPLITS = {"yacht": 10, "energy": 5, "concrete": 5, "airfoil": 3, "kin8nm": 1}
PEERS = {"wide, 60 steps": ((1000, 500, 50), 60), "narrow, 500 steps": ((32, 32), 500)}
SEEDS, PEER_SEEDS, TEST_ROWS = 20, 5, 1000


def simulated(name, seed):
    (width, count, noise, function), rng = SIMULATED[name], np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (count + TEST_ROWS, width))
    a, b = (x @ (w / np.linalg.norm(w)) for w in rng.normal(size=(2, width)))
    y = function(x, a, b) + rng.normal(0, noise, len(x))
    return Split(x[:count], y[:count], x[count:], y[count:])


def ours(kernel, split):
    start = time.process_time()
    post = og.GP(kernel).fit(split.x, split.y)
    seconds, found = time.process_time() - start, post.predict(split.x_test)
    used = kernel == "deep(matern)" and post.learned_features().to_numpy().any()
    return scores(split.y_test, found.mean, found.sd) | {"seconds": seconds, "used": used}


def gpytorch_fit(sizes, steps, split):
    """A ReLU network down to two features under an RBF kernel, trained by Adam on standardised data."""
    import gpytorch
    import torch

    class Model(gpytorch.models.ExactGP):
        def __init__(self):
            super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood())
            widths = [x.shape[1], *sizes, 2]
            layers = [(torch.nn.Linear(*widths[j : j + 2]), torch.nn.ReLU()) for j in range(len(widths) - 1)]
            self.network = torch.nn.Sequential(*[part for layer in layers for part in layer][:-1])
            self.bounded, self.mean = gpytorch.utils.grid.ScaleToBounds(-1.0, 1.0), gpytorch.means.ConstantMean()
            self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel(ard_num_dims=2))

        def forward(self, rows):
            features = self.bounded(self.network(rows))
            return gpytorch.distributions.MultivariateNormal(self.mean(features), self.kernel(features))

    torch.manual_seed(0)
    x, y, x_test, _ = map(torch.tensor, split.standardised())
    model = Model().double()
    adam, start = torch.optim.Adam(model.parameters(), lr=0.01), time.process_time()
    evidence = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    for _ in range(steps):
        adam.zero_grad()
        (-evidence(model(x), y)).backward()
        adam.step()
    seconds = time.process_time() - start
    with torch.no_grad():
        found = model.eval().likelihood(model(x_test))
        mean, sd = split.y.mean() + split.y.std() * found.mean.numpy(), split.y.std() * found.stddev.numpy()
    return scores(split.y_test, mean, sd) | {"seconds": seconds}


def means(runs):
    return [f"{np.mean([run[name] for run in runs]):.3g}" for name in ("rmse", "nlpd", "coverage", "seconds")]


def compared(name, splits):
    plain, deep = ([ours(kernel, split) for split in splits] for kernel in ("matern", "deep(matern)"))
    used = [(a, b) for a, b in zip(plain, deep, strict=True) if b["used"]]
    wins = (sum(b[score] < a[score] for a, b in used) for score in ("rmse", "nlpd"))
    both = (f"{a} → {b}" for a, b in zip(means(plain), means(deep), strict=True))
    return [name, "{} × {}".format(*splits[0].x.shape), *both, f"{len(used)} of {len(splits)}", *wins]


def main():
    given = options(__doc__, [*SIMULATED, *SPLITS, "gpytorch"]).parse_args()
    cases = {name: [simulated(name, seed) for seed in range(SEEDS)] for name in SIMULATED if name in given.only}
    cases |= {
        name: [uci(given.data, name, j) for j in range(n)] for name, n in SPLITS.items() if name in given.only
    }
    header = ["RMSE", "NLPD", "coverage", "seconds"]
    rows = (compared(name, splits) for name, splits in cases.items())
    print_table(["Matérn → deep", "size", *header, "network kept", "then lower RMSE", "lower NLPD"], rows, "cases")
    if "gpytorch" in given.only:
        splits = [simulated("hidden projection", seed) for seed in range(PEER_SEEDS)]
        runs = {"ogive": [ours("deep(matern)", split) for split in splits]}
        runs |= {
            f"GPyTorch, {name}": [gpytorch_fit(*peer, split) for split in splits] for name, peer in PEERS.items()
        }
        print_table(
            ["hidden projection", *header], ([name, *means(some)] for name, some in runs.items()), "gpytorch"
        )


if __name__ == "__main__":
    main()
