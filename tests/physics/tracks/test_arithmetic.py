"""The portable operations agree with NumPy's own."""

import numpy as np
import pytest

from slipangle.physics.tracks.arithmetic import NATIVE, PORTABLE

RNG = np.random.default_rng(0)
ANGLES = np.append(RNG.uniform(-200, 200, 2000), np.pi / 4 * np.arange(-8, 9))
POINTS = np.append(RNG.normal(size=2000) + 1j * RNG.normal(size=2000), [1, 1j, -1, -1j, -1 - 1e-12j])
MATRIX = RNG.normal(size=(3, 50))
KNOTS = np.array([0.0, 1.0, 1.0, 4.0, 6.0])


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("sin_cos", [ANGLES]),
        ("tan", [np.linspace(-1, 1, 101)]),
        ("direction", [ANGLES]),
        ("direction", [2.5]),
        ("angle", [POINTS]),
        ("norm", [POINTS]),
        ("times", [POINTS, POINTS[::-1]]),
        ("over", [POINTS, POINTS[::-1]]),
        ("total", [MATRIX]),
        ("matmul", [MATRIX, MATRIX.T]),
        ("matmul", [MATRIX[:, 0], MATRIX]),
        ("solve", [MATRIX @ MATRIX.T, MATRIX[:, 0]]),
        ("interp", [np.linspace(-1, 7, 33), KNOTS, np.array([2.0, 0.0, 0.0, 3.0, 1.0])]),
    ],
)
def test_a_twin_is_right_to_the_last_few_digits(name, arguments):
    portable, native = (getattr(maths, name)(*arguments) for maths in (PORTABLE, NATIVE))
    np.testing.assert_allclose(portable, native, rtol=1e-13, atol=1e-14)


@pytest.mark.parametrize("reach", [27, 28, 29])
def test_both_blurs_keep_the_sum_and_spread_a_spike_over_a_third_of_their_reach(reach):
    spike, places = np.eye(4 * reach + 1)[2 * reach], np.arange(-reach, reach + 1)
    for maths in (PORTABLE, NATIVE):
        bell = maths.blur(spike, reach)
        assert (bell.sum(), bell @ places) == pytest.approx((1, 0))
        assert np.sqrt(bell @ places**2) == pytest.approx(reach / 3, rel=0.06)
