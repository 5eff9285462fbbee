"""Quadrature, fits, shrinking and formula finding, each by itself."""

from math import inf

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from grader.cases.pool import ordinary
from grader.cases.shrink import shrink
from grader.instructor.diagnosis.formulas import formula, linear, product_in_words, sum_in_words
from grader.likelihood.built_in import BUILT_IN
from grader.numerics.axis import Axis
from grader.numerics.fit import Fitter, fit_each, independent
from grader.numerics.plane import integrate_plane
from grader.numerics.quadrature import integrate
from grader.numerics.solve import solve

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
UNIT, HALF, LINE, NEGATIVE = (Axis.between(*ends) for ends in ((0, 1), (0, inf), (-inf, inf), (-inf, 2)))
AXES = [UNIT, HALF, LINE, NEGATIVE, Axis.between(3, 7), Axis.between(2, inf)]
shapes = st.floats(0.1, 60)


def one(log_f, axis, **options):
    return integrate(lambda theta, rows: log_f(theta), axis, 1, **options)


def assert_close(found, true, within=1e-6):
    """The error that it states must also cover the one that it makes."""
    assert abs(found.log[0] - true) < min(within, 10 * found.error[0] + 1e-10)
    assert found.error[0] < within


@pytest.mark.parametrize("axis", AXES)
def test_an_axis_has_the_inverse_and_the_slope_that_it_says(axis):
    u = np.linspace(-4, 4, 9)[None]
    back, log_slope = axis.measure(axis.theta(u))
    assert back == pytest.approx(u)
    assert np.exp(log_slope) == pytest.approx((axis.theta(u + 1e-6) - axis.theta(u - 1e-6)) / 2e-6, rel=1e-5)
    for theta in (axis.landmarks, axis.theta(axis.scan(21))):
        assert ((axis.low < theta) & (theta < axis.high)).all() and len(set(theta[0])) == theta.size
    assert axis.scan(21)[0, [0, -1]] == pytest.approx(np.ravel(axis.reach))


@pytest.mark.parametrize("axis", AXES)
def test_an_axis_comes_within_about_1e_12_of_each_end(axis):
    for end, reached in zip((axis.low[0, 0], axis.high[0, 0]), map(axis.theta, axis.reach), strict=True):
        distance = abs(1 / reached[0, 0]) if np.isinf(end) else abs(reached[0, 0] - end) / max(1, abs(end))
        assert 1e-12 < distance < 3e-12


def test_the_risk_of_overflow_passes_1_before_a_plain_formula_overflows():
    def risk(log_f, axis):
        return one(log_f, axis, analytic=True).risk[0]

    assert risk(stats.beta(40, 90).logpdf, UNIT) == pytest.approx(130 / 150, rel=0.05)
    assert risk(stats.beta(86, 86).logpdf, UNIT) > 1
    assert risk(stats.gamma(60).logpdf, HALF) == pytest.approx(60 * (np.log(61) + np.log(60)) / 500, rel=0.05)
    assert risk(stats.gamma(172).logpdf, HALF) > 1 > risk(stats.gamma(30).logpdf, HALF)
    assert risk(stats.norm(38, 1).logpdf, LINE) > 1 > risk(stats.norm(20, 1).logpdf, LINE)


@pytest.mark.parametrize("analytic", [False, True])
@settings(max_examples=30)
@given(shapes, shapes)
def test_the_usual_kernels_integrate_to_their_constants(analytic, a, b):
    def found(log_f, axis):
        return one(log_f, axis, analytic=analytic)

    assert_close(found(lambda p: (a - 1) * np.log(p) + (b - 1) * np.log1p(-p), UNIT), special.betaln(a, b))
    assert_close(found(lambda t: (a - 1) * np.log(t) - b * t, HALF), special.gammaln(a) - a * np.log(b))
    assert_close(found(lambda t: -(a + 1) * np.log(t) - b / t, HALF), special.gammaln(a) - a * np.log(b))
    assert_close(found(lambda t: -((t - b + 20) ** 2) / (2 * a), LINE), np.log(2 * np.pi * a) / 2)
    assert_close(
        found(lambda t: (a - 1) * np.log(2 - t) - b * (2 - t), NEGATIVE), special.gammaln(a) - a * np.log(b), 1e-5
    )


def test_many_functions_are_integrated_at_once_each_on_its_own_interval():
    a, low = np.array([0.5, 3, 40.0]), np.array([1, 2, 0.5])
    found = integrate(lambda t, rows: -(a[rows, None] + 1) * np.log(t), Axis.between(low, inf), 3)
    assert found.log == pytest.approx(-a * np.log(low) - np.log(a), abs=1e-6)


def test_it_says_where_the_mass_is():
    found = one(stats.lognorm(0.2, scale=np.exp(3)).logpdf, HALF)
    assert (found.centre[0, 0], found.spread[0, 0]) == pytest.approx((3, 0.2), rel=0.05)


@pytest.mark.parametrize("width", [1e-1, 1e-2, 1e-3])
def test_a_narrow_peak_far_out_is_found(width):
    assert_close(one(stats.norm(3000, 3000 * width).logpdf, HALF), 0)


@settings(max_examples=15)
@given(st.floats(0.2, 0.8))
def test_a_density_that_jumps_or_has_a_corner_is_cut_there(edge):
    assert_close(one(lambda p: np.where(p < edge, 0.0, -np.inf), UNIT), np.log(edge))
    assert_close(one(lambda p: np.where(p > edge, np.log(p), -np.inf), UNIT), np.log((1 - edge**2) / 2))
    assert_close(one(lambda p: np.where(p < edge, 0.0, np.log(3)), UNIT), np.log(3 - 2 * edge))
    assert_close(one(lambda t: -np.abs(t - edge), LINE), np.log(2))


def test_two_separate_peaks_both_count():
    assert_close(
        one(lambda t: np.logaddexp(stats.gamma.logpdf(t, 30, scale=0.01), stats.gamma.logpdf(t, 40)), HALF), np.log(2)
    )


def test_what_has_no_integral_is_given_none():
    assert one(lambda p: -1.2 * np.log(p), UNIT).log[0] == inf
    assert not one(lambda t: -np.log(t), HALF).risk[0] <= 1  # A level tail might yet fall, beyond our reach.
    assert one(lambda t: 0.1 * t, HALF).log[0] == inf
    assert one(lambda t: np.full(t.shape, -inf), HALF).log[0] == -inf
    assert np.isnan(one(lambda p: np.where(p < 0.5, np.nan, 0), UNIT).log[0])
    assert np.isnan(one(lambda p: np.nan * p, UNIT).log[0])


def test_an_overflow_far_out_in_a_tail_does_no_harm():
    assert_close(one(lambda t: np.log(t**40 * np.exp(-t)), HALF), special.gammaln(41))


def test_a_rounded_density_is_not_cut_at_each_step():
    calls = []

    def log_f(p):
        calls.append(p.size)
        return np.log(np.round(1 + 3 * p**2, 3))

    found = one(log_f, UNIT)
    assert abs(found.log[0] - np.log(2)) < 10 * found.error[0] < 1e-3 and sum(calls) < 2000


def test_noise_is_owned_up_to():
    found = one(lambda t: -t + np.log1p(0.1 * np.sin(1e7 * t)), HALF)
    assert found.error[0] > 1e-5


def plane(log_f, axes, nodes=73):
    return integrate_plane(lambda at, rows: log_f(at[..., 0], at[..., 1]), axes, 1, nodes, lambda at: at)


@settings(max_examples=25)
@given(st.floats(-20, 20), st.floats(0.05, 5), st.floats(-0.95, 0.95))
def test_a_bivariate_normal_has_its_mass_and_mean(centre, sd, correlation):
    law = stats.multivariate_normal([centre, 1], [[sd**2, correlation * sd], [correlation * sd, 1]])
    found = plane(lambda a, b: law.logpdf(np.stack([a, b], -1)).reshape(a.shape) + 2, (LINE, LINE))
    assert_close(found.integral, 2, 2e-5)
    assert found.mean[0] == pytest.approx([centre, 1], abs=1e-5) and (found.mean_error < 1e-3).all()
    assert found.integral.centre[0, 1] == pytest.approx(np.arcsinh(2) / 2, abs=0.15)
    assert found.integral.spread[0, 1] == pytest.approx(np.arcsinh(2) / 2, rel=0.25)


@settings(max_examples=25)
@given(st.floats(2.5, 30), st.floats(1, 30))
def test_a_product_on_bounded_axes_has_its_mass_and_mean(a, b):
    found = plane(lambda p, t: stats.beta.logpdf(p, a, b) + stats.invgamma.logpdf(t, a, scale=b), (UNIT, HALF))
    assert_close(found.integral, 0, 2e-5)
    assert (np.abs(found.mean[0] - [a / (a + b), b / (a - 1)]) < 10 * found.mean_error[0] + 1e-9).all()
    assert found.mean[0] == pytest.approx([a / (a + b), b / (a - 1)], rel=1e-4)
    assert found.integral.centre[0, 1] == pytest.approx(np.log(b) - special.digamma(a), abs=0.1)
    assert found.integral.risk[0] > 0.5 * (a + b) / 150


def test_in_the_plane_a_slow_tail_is_out_of_reach_and_a_rising_one_is_infinite():
    slow = plane(lambda p, q: -0.9 * np.log(p) + 0 * q, (UNIT, UNIT)).integral
    assert np.isfinite(slow.log[0]) and slow.error[0] > 0.01
    assert plane(lambda p, q: -1.1 * np.log(p) + 0 * q, (UNIT, UNIT)).integral.log[0] == inf
    assert plane(lambda p, t: 0 * p - np.log(t), (UNIT, HALF)).integral.log[0] == inf
    assert np.isnan(plane(lambda p, q: np.where(abs(p - 0.5) < 0.05, np.nan, 0 * q), (UNIT, UNIT)).integral.log[0])
    assert plane(lambda p, q: np.full(p.shape, -inf), (UNIT, UNIT)).integral.log[0] == -inf


ON_THE_LINE = [
    stats.gamma(0.3).logpdf,
    stats.gamma(50, scale=40).logpdf,
    stats.uniform(1, 2).logpdf,
    stats.laplace(20).logpdf,
    stats.lomax(0.2).logpdf,
    lambda t: np.where(t < 1, np.nan, -t),
    lambda t: 0.1 * t,
    lambda t: np.full(t.shape, -inf),
]
IN_THE_PLANE = [
    lambda p, t: stats.beta.logpdf(p, 3, 4) + stats.gamma.logpdf(t, 2),
    lambda p, t: stats.beta.logpdf(p, 900, 40) + stats.gamma.logpdf(t, 400, scale=p),
    lambda p, t: -0.9 * np.log(p) - t,
    lambda p, t: 0 * p - np.log(t),
    lambda p, t: np.where(abs(p - 0.5) < 0.05, np.nan, -t),
    lambda p, t: np.full(p.shape, -inf),
]


def assert_same(together, row, alone):
    for name, column in vars(alone).items():
        assert getattr(together, name)[row] == pytest.approx(column[0], rel=1e-6, abs=1e-12, nan_ok=True), name


def test_no_integral_depends_on_the_others_in_its_batch():
    def log_f(theta, rows):
        theta = np.broadcast_to(theta, (len(rows), theta.shape[1]))
        return np.array([ON_THE_LINE[row](each) for row, each in zip(rows, theta, strict=True)])

    together = integrate(log_f, HALF, len(ON_THE_LINE))
    for row, each in enumerate(ON_THE_LINE):
        assert_same(together, row, one(each, HALF))


def test_nor_does_one_in_the_plane():
    functions = IN_THE_PLANE * 3  # So many are integrated in several batches.

    def log_f(at, rows):
        return np.array([functions[row](*each.T) for row, each in zip(rows, at, strict=True)])

    together = integrate_plane(log_f, (UNIT, HALF), len(functions), 73, lambda at: at)
    for row, each in enumerate(functions):
        alone = plane(each, (UNIT, HALF))
        assert_same(together.integral, row, alone.integral)
        assert together.mean_error[row] == pytest.approx(alone.mean_error[0], rel=1e-4, nan_ok=True)


def ridge(centre, sd, correlation):
    def log_f(a, b):
        rest = sd * np.sqrt(1 - correlation**2)
        return stats.norm.logpdf(b, 5, 0.1) + stats.norm.logpdf(a, centre + correlation * sd * (b - 5) / 0.1, rest)

    return plane(log_f, (LINE, LINE))


@pytest.mark.parametrize("shape", [(0, 0.01, 0.9999), (300, 0.02, 0.5), (300, 0.02, -0.9999)])
def test_a_peak_that_is_not_found_is_not_taken_for_an_infinite_integral(shape):
    found = ridge(*shape).integral
    assert abs(found.log[0]) < 1e-4 or (found.log[0] < inf and found.risk[0] == inf)


@pytest.mark.parametrize("correlation", [0.995, -0.995, 0.5])
@pytest.mark.parametrize(("centre", "sd"), [(0, 0.1), (4, 0.3), (-40, 10)])
def test_a_thin_slanting_ridge_is_followed(centre, sd, correlation):
    found = ridge(centre, sd, correlation)
    assert_close(found.integral, 0, 1e-4)
    low, high = np.arcsinh([[centre - sd, 4.9], [centre + sd, 5.1]])
    assert found.integral.centre[0] == pytest.approx((low + high) / 2, rel=0.1, abs=0.01)
    assert found.integral.spread[0] == pytest.approx((high - low) / 2, rel=0.4)


@pytest.mark.parametrize("nodes", [17, 29, 45])
def test_a_coarse_grid_owns_up_to_its_error_without_crying_wolf(nodes):
    found = plane(lambda p, t: stats.beta.logpdf(p, 2, 5) + stats.gamma.logpdf(t, 3), (UNIT, HALF), nodes)
    errors = np.abs([found.integral.log[0], *(found.mean[0] - [2 / 7, 3])])
    stated = np.array([found.integral.error[0], *found.mean_error[0]])
    assert (errors < 3 * stated).all() and (stated < 100 / nodes**2).all()


@pytest.mark.parametrize("turn", [lambda p, q: p, lambda p, q: 1 - p, lambda p, q: q, lambda p, q: 1 - q])
def test_mass_beyond_reach_at_any_edge_counts_as_error(turn):
    found = plane(lambda p, q: np.log(0.2) - 0.8 * np.log(turn(p, q)), (UNIT, UNIT)).integral
    assert abs(found.log[0]) < 3 * found.error[0] and found.error[0] > 0.001


@pytest.mark.parametrize("turn", [lambda a, b: (a, b), lambda a, b: (b, a)])
@pytest.mark.parametrize("side", [-1, 1])
def test_so_does_a_heavy_tail_on_either_side_of_the_line(turn, side):
    def log_f(a, b):
        a, b = turn(a, b)
        return np.where(side * a > 0, -np.log1p(a * a), -a * a) - b * b

    found = plane(log_f, (LINE, LINE)).integral
    missing = np.log((np.pi + np.sqrt(np.pi)) / 2 * np.sqrt(np.pi)) - found.log[0]
    assert 0 < missing < 10 * found.error[0]


def test_an_overflow_far_out_in_the_plane_does_no_harm():
    found = plane(lambda a, b: np.where(np.hypot(a, b) > 8, inf, -(a * a + b * b) / 2), (LINE, LINE))
    assert_close(found.integral, np.log(2 * np.pi), 1e-4)


@pytest.mark.parametrize("shape", [0.02, 0.05, 0.2])
def test_mass_nearer_to_an_end_than_any_double_is_summed(shape):
    for law, axis in ((stats.beta(shape, 3), UNIT), (stats.beta(3, shape), UNIT), (stats.lomax(shape), HALF)):
        found = one(law.logpdf, axis)
        assert_close(found, 0)
        assert found.risk[0] <= 1


def test_a_tail_that_still_bends_at_the_end_of_our_reach_is_not_trusted():
    found = one(stats.lognorm(15).logpdf, HALF)
    assert np.isnan(found.risk[0]) and abs(found.log[0]) < found.error[0] < 1


@pytest.mark.parametrize("law", [stats.uniform(0.2, 0.3), stats.triang(0.3, 0.1, 0.8), stats.trapezoid(0.2, 0.7)])
def test_a_density_with_several_breaks_is_cut_at_each(law):
    assert_close(one(law.logpdf, UNIT), 0)


def test_a_jump_at_the_peak_is_no_risk_of_overflow():
    assert one(stats.pareto(3, scale=2).logpdf, HALF).risk[0] < 1


def test_many_systems_are_solved_at_once_and_one_with_no_root_says_so():
    targets = np.array([[2, 3.0], [400, 0.01], [0.05, -70], [-1, 0]])
    calls = []

    def residuals(point, rows):
        calls.append(len(point))
        a, b = point.T
        return np.column_stack([np.log(a), a * b, np.arctan(b)]) - np.column_stack(
            [np.log(abs(targets[rows, 0])), targets[rows].prod(axis=1), np.arctan(targets[rows, 1]) + (rows == 3)]
        )

    start = np.ones((4, 2))
    found = solve(residuals, start)
    assert found[:3] == pytest.approx(targets[:3], rel=1e-4) and np.isnan(found[3]).all() and (start == 1).all()
    assert calls[-1] < 4  # What is solved is not asked about again.


def test_a_linear_system_takes_one_step_even_with_a_component_that_does_nothing():
    calls = []

    def residuals(point, rows):
        calls.append(point)
        return point[:, :2] @ [[2, 1], [1, -1]] - [700, 50]

    assert solve(residuals, np.array([[0.0, 0, 9]]))[0] == pytest.approx([250, 200, 9]) and len(calls) <= 5


def test_a_step_that_overshoots_is_shortened():
    assert solve(lambda x, rows: np.arctan(x - 3), np.array([[40.0], [-9]])) == pytest.approx(3, abs=1e-4)


POINTS = UNIT.landmarks[0, :6]
DESIGN = np.array([np.ones(6), np.log(POINTS), np.log1p(-POINTS)])


@given(st.lists(st.floats(-20, 20), min_size=3, max_size=3))
def test_a_fit_finds_the_weights_and_notices_what_does_not_fit(weights):
    logs = np.array([weights @ DESIGN] * 4)
    logs[1, 2] += 0.1
    logs[2, 3], logs[2, 4] = -700, inf  # The others still determine and test it.
    logs[3, :3] = np.nan
    found, misfit = Fitter(DESIGN)(logs)
    assert found[[0, 2]] == pytest.approx(np.array([weights] * 2), abs=1e-8)
    assert misfit[[0, 2]].max() < 1e-9 and 0.005 < misfit[1] < 0.1 and np.isnan(misfit[3])
    found, misfit = fit_each(np.array([DESIGN] * 4), logs)
    assert found[0] == pytest.approx(weights, abs=1e-8)
    assert misfit[0] < 1e-9 and 0.005 < misfit[1] < 0.1 and np.isnan(misfit[2:]).all()


def test_only_independent_rows_are_chosen():
    rows = np.array([DESIGN[0], DESIGN[1], 5 * DESIGN[1] + 1, DESIGN[2], DESIGN[1] / 2 + DESIGN[2] / 2])
    assert sorted(independent(rows)) == [2, 3]


def shrunk(fails, samples=False):
    case = ordinary(BUILT_IN["gamma"], 1, 2, samples)
    case.rho[:], case.fixed[:], case.data[:], case.x[:], case.size[:] = (17.321, 9.876), 7.654, 23.456, 23.456, 3
    found = shrink(case, lambda cases: cases[fails(cases) & (cases.rho > 0).all(axis=1) & (cases.fixed > 0)[:, 0]])
    return [*found.rho[0], found.fixed[0, 0], *found.data[0, : found.size[0], 0]]


def test_shrinking_ends_at_the_simplest_case_that_fails():
    assert shrunk(lambda cases: cases.size > 0) == [1, 1, 1, 1]
    assert shrunk(lambda cases: cases.size > 1) == [1, 1, 1, 1, 1]
    assert shrunk(lambda cases: (cases.rho[:, 0] > 4.2) & (cases.x[:, 0] > 11)) == [5, 1, 1, 12]
    assert shrunk(lambda cases: cases.rho[:, 1] % 1 != 0) == [1, 0.5, 1, 1]
    assert shrunk(lambda cases: cases.size > 1, samples=True) == [1, 1, 1, 1, 1]


A, B, C = np.random.default_rng(0).uniform(0.5, 4, (3, 24))


@given(st.lists(st.sampled_from([0, 1, -1, 2, 0.5, -3]), min_size=3, max_size=3))
def test_a_sum_is_found_with_its_weights(weights):
    assert linear(weights @ np.array([A, B, C]), [A, B, C]) == {i: w for i, w in enumerate(weights) if w}


@pytest.mark.parametrize(
    "true", [lambda a, b: a + 1, lambda a, b: 2 * a / b**2, lambda a, b: a * b - b, lambda a, b: a / (a + b)]
)
def test_a_formula_that_is_found_holds_elsewhere(true):
    assert formula(true(A, B), [A, B])([7.0, 11.0]) == pytest.approx(true(7, 11))


def test_no_formula_is_made_up():
    assert formula(np.sin(A) + B, [A, B]) is None
    assert product_in_words(np.sin(A), {"a": np.log(A), "b": np.log(B)}) is None


def test_formulas_in_words():
    assert sum_in_words(A - B, {"1": 1 + 0 * A, "x": A, "r": B}) == "x − r"
    assert product_in_words(np.log(A / B), {"a": np.log(A), "b": np.log(B), "c": np.log(C)}) == "a/b"
