"""What holds for every kernel."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ogive as og
from ogive.kernels.columns import InputColumn
from ogive.kernels.pairs import AllPairs


class Cauchy(og.Radial):
    def profile(self, r2):
        return 1 / (1 + r2)

    def slope(self, r2):
        return -1 / (1 + r2) ** 2


class Powered(og.Radial):
    shape = {"power": 1.0}  # noqa: RUF012

    def profile(self, r2):
        return (1 + r2) ** -self.power

    def slope(self, r2):
        return -self.power * (1 + r2) ** (-self.power - 1)


class Heir(og.Matern):
    """Nothing that its parent derived from the Matérn formula holds for it."""

    profile, slope = Cauchy.profile, Cauchy.slope


class Squeezed(og.Periodic):
    def unit(self, pairs):
        return super().unit(pairs) ** 3


def squares(x):
    return np.column_stack([x[:, 0] * x[:, 1], x[:, 1] ** 2])


CUSTOM = [Cauchy, Heir, Powered, squares]
NUMERIC = "columns=[a, b, c]"
KERNELS = [
    f"rbf(~1.2, [~0.7, ~1.1, ~2], {NUMERIC})",
    "rbf(~1.2, ~0.7)",
    "rbf(1.2, [~0.7, 1.1, ~2, ~1.5])",
    *(f"matern({nu}, ~1.2, [~0.7, ~1.1, ~2], {NUMERIC})" for nu in (0.5, 1.5, 2.5, 3.5)),
    "matern(1.5, ~1.2, [~0.7, ~1.9], angle=~25, columns=[c, a])",
    "matern(2.5, ~1.2, [~0.7, ~1.1, ~2, ~1.5])",
    "rational_quadratic(~0.8, ~1.3, ~0.6)",
    "periodic(~1.1, ~0.9, ~1.7)",
    "periodic(~1.1, ~0.9, [~1.7, ~1, 3])",
    "cosine(~1.1, [~1.7, ~2.3, ~4])",
    "cosine(~1.1, ~1.7)",
    "linear(~0.5, ~0.3, ~0.2)",
    "linear([~0.5, ~1, 2], 0, [~0.2, 1, ~-1])",
    "constant(~0.7)",
    "oscillator(~1.1, ~1.7, ~3, columns=a) + oscillator(~0.6, ~2, ~0.2, columns=b)",
    "wiener(~0.8, start=0.1, columns=a) + wiener(~0.6, integrated=true, start=-0.2, columns=b)",
    "seasonal(~1.1, ~1.4, ~1.7, harmonics=4, columns=[b])",
    "changepoint(rbf(~1.2, ~0.7), matern(1.5, ~0.6, ~2), at=~0.3, width=~1.1, columns=[b])",
    "changepoint(after=constant(~2), at=-0.4, width=0.9, columns=[a])",
    "categorical(~1.3, ~0.4)",
    "related([~1.3, ~0.4, ~2], loadings=[~0.5, ~-1, ~1.5, ~0.2, ~-0.7, ~0])",
    "matern(1.5, 1, ~2) * related([~1.3, 0.4, ~2], loadings=[~0.5, -1, ~2]) + rbf(~1, ~1) * related(1, -0.3)",
    "deep(matern(2.5, ~1.2, [~0.7, ~1.1, ~2]), features=1, units=1, columns=[a, c], "
    "scaling=[[0.1, 2], [0, 1]], weights=[1, -2, 0.3, 0.8, 0.5, -0.4])",
    "additive(~1.2, [~0.7, ~1.1, ~2, ~0.5], ~0.8, smooth=~1.3, joint=~0.6, local=~0.4)",
    "ranked(additive(~1.2, [~0.7, 1.1, ~2, ~0.5], 0.8, smooth=1.3, joint=~0.6, local=0.4)) * rbf(1, ~2)",
    "unskewed(matern(2.5, ~1.2, [~0.7, ~1.1, ~2], scatter=0.8), maps=[[-2, 0.5], [], []], columns=[a, b, group])",
    "cauchy(~1.1, ~0.8)",
    "heir(0.5, ~1.1, ~0.8)",
    "powered(~1.1, ~0.8, power=~1.7)",
    "warped(rbf(~1.2, [~2, ~3]), squares, columns=[b, a])",
    "2.5 * rbf(~1, ~1) + periodic(~0.5, ~1, ~2) * matern(1.5, 1, ~3)",
    "(rbf(~1, ~1) + linear(~1, ~1, 0)) * (categorical(1, ~0.3) + cosine(~0.4, ~2) * 3)",
]
COLUMNS = [InputColumn("a"), InputColumn("b"), InputColumn("c"), InputColumn("group", "category")]


def scattered(seed, count):
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.uniform(-2, 2, (count, 3)), rng.integers(0, 3, count)])


@pytest.fixture(params=KERNELS)
def kernel(request):
    return og.parse_kernel(request.param, CUSTOM).bind(COLUMNS, scattered(0, 30))


@pytest.mark.parametrize("seed", range(3))
def test_is_a_covariance(kernel, seed):
    x = scattered(seed, 60)
    matrix = kernel.values(AllPairs(x, x))
    assert_allclose(matrix, matrix.T, atol=1e-13)
    assert np.linalg.eigvalsh(matrix)[0] > -1e-12 * matrix.trace()
    assert_allclose(kernel.diagonal(x), matrix.diagonal(), rtol=1e-13)
    assert_allclose(kernel.values(AllPairs(x[7:9], x[20:])), matrix[7:9, 20:], atol=1e-13)


def test_slopes_match_finite_differences(kernel):
    x = scattered(1, 12)
    pairs = AllPairs(x, x[:9])
    free = np.array([p.role.to_unconstrained(p.value) for p in kernel.learned()])
    values, slopes = kernel.differentiate(pairs)
    assert_allclose(values, kernel.values(pairs), atol=1e-13)
    arrays = [array for slope in slopes for array in slope.arrays()]
    for array, step in zip(arrays, 1e-6 * np.eye(len(free)), strict=True):
        above, below = (kernel.with_unconstrained(free + move).values(pairs) for move in (step, -step))
        assert_allclose(array, (above - below) / 2e-6, atol=1e-7)


def test_input_gradient_matches_finite_differences(kernel):
    a, b = scattered(2, 8), scattered(3, 6)
    gradient = kernel.input_gradient(AllPairs(a, b))
    for column, step in enumerate(1e-6 * np.eye(4)[:3]):
        expected = (kernel.values(AllPairs(a + step, b)) - kernel.values(AllPairs(a - step, b))) / 2e-6
        assert_allclose(gradient[column], expected, atol=1e-7)


def test_stationary_means_what_it_says(kernel):
    x, shift = scattered(4, 10), np.array([3.3, -1.2, 0.7, 0])
    unchanged = np.allclose(kernel.values(AllPairs(x, x)), kernel.values(AllPairs(x + shift, x + shift)))
    assert kernel.stationary == unchanged


def test_text_parses_back_exactly(kernel):
    x = scattered(5, 10)
    moved = kernel.with_unconstrained(p.role.to_unconstrained(p.value) + 1 / 7 for p in kernel.learned())
    again = og.parse_kernel(str(moved), CUSTOM).bind(COLUMNS, scattered(0, 30))
    assert again.parameters() == moved.parameters()
    assert np.array_equal(again.values(AllPairs(x, x)), moved.values(AllPairs(x, x)))


def test_own_kernel_learns_and_is_handed_back_on_loading(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 20, 200)
    y = og.GP(Cauchy(sd=2, length=0.8))(x).sample(rng=rng) + rng.normal(0, 0.1, 200)
    post = og.GP(Cauchy()).fit(x, y)
    assert post.gp.kernel.length == pytest.approx(0.8, rel=0.25)
    post.save(tmp_path / "model")
    with pytest.raises(og.OgiveError, match=r"cauchy.*custom="):
        og.load(tmp_path / "model")
    assert np.array_equal(og.load(tmp_path / "model", custom=[Cauchy]).predict(x).sd, post.predict(x).sd)
    with pytest.raises(og.OgiveError, match="same kernels"):
        og.load(tmp_path / "model", custom={"cauchy": og.RBF})


def test_a_new_formula_inherits_no_derivatives():
    x = scattered(1, 12)
    squeezed, same = (
        one.bind(COLUMNS, x) for one in (Squeezed(1, og.Learn(1.0), 2), og.Periodic(1, og.Learn(3**-0.5), 2))
    )
    found, expected = (one.differentiate(AllPairs(x, x))[1][0].arrays() for one in (squeezed, same))
    assert_allclose(found, expected, atol=1e-8)
    assert Heir(0.5).smoothness == 1

    class Unfinished(og.RBF):
        profile = Cauchy.profile

    with pytest.raises(og.OgiveError, match="give it a method slope"):
        og.GP(Unfinished()).fit(x, x[:, 0])


@pytest.mark.parametrize("apart", [0.0, 1e6])
def test_distances_in_many_columns_keep_their_digits_for_near_rows_and_far_clusters(apart):
    rng = np.random.default_rng(0)
    a, weights = 1e4 + rng.normal(size=(40, 60)), rng.uniform(0, 3, 60)
    a[20:] += apart
    b = np.vstack([a, a + 1e-7])
    expected = np.square(a[:, None] - b) @ weights
    assert_allclose(AllPairs(a, b).squared_distance(weights), expected, rtol=1e-12, atol=0)
