import copy
import operator
import pickle
import threading
from typing import Annotated, NamedTuple

import numba
import numpy as np
import pytest

from slipangle.physics import simd
from slipangle.physics.simd import Block, Blocks, Ints, Lanes, Mask, Row, Stream, Table, Vec3, formula
from slipangle.physics.simd.random import threefry

ODD = np.array([0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 1e-20, 3e38, -3e38, np.inf, -np.inf, np.nan], np.float32)
RNG = np.random.default_rng(0)
A = np.concatenate([np.repeat(ODD, len(ODD)), RNG.normal(0, 50, 57).astype("f4")])
B = np.concatenate([np.tile(ODD, len(ODD)), RNG.normal(0, 50, 57).astype("f4")])
M, N = RNG.integers(-(2**31), 2**31, (2, 37)).astype("i4")
U, V = RNG.normal(size=(2, 21, 3)).astype("f4")


def kind_of(array):
    return Vec3 if array.ndim == 2 else {"f": Lanes, "i": Ints, "b": Mask}[array.dtype.kind]


def evaluate(function, result, *arrays):
    """Compile `function` over the arrays, which hold one value per car."""
    names = [f"input{index}" for index in range(len(arrays))]
    kinds = dict(zip(names, map(kind_of, arrays), strict=True)) | {"result": result}
    blocks = Blocks(type("Case", (Block,), {"__annotations__": kinds}), len(arrays[0]))
    for name, array in zip(names, arrays, strict=True):
        blocks.write(name, array)

    @formula
    def apply(block):
        block.result = function(*(getattr(block, name) for name in names))

    @numba.njit(_nrt=False, no_cfunc_wrapper=True)
    def run(blocks, count):
        for index in range(count):
            apply(blocks[index])

    run(blocks, len(blocks))
    return blocks.read("result")


def check(function, reference, *arrays):
    with np.errstate(all="ignore"):
        expected = reference(*arrays)
    np.testing.assert_array_equal(evaluate(lambda *x: function(*x), kind_of(expected), *arrays), expected)


COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]


@pytest.mark.parametrize("op", [operator.add, operator.sub, operator.mul, operator.truediv, *COMPARISONS])
def test_float_operators_match_numpy_with_numbers_on_either_side(op):
    check(op, op, A, B)
    check(lambda a: op(a, 0.3), lambda a: op(a, 0.3), A)
    check(lambda a: op(2, a), lambda a: op(2, a), A)


@pytest.mark.parametrize(
    "op", [operator.add, operator.sub, operator.mul, operator.and_, operator.or_, operator.xor, *COMPARISONS]
)
def test_integer_operators_match_numpy(op):
    check(op, op, M, N)


def test_shifts_fill_with_zeros():
    check(lambda m: (m << 5) ^ (m >> 7), lambda m: (m << 5) ^ (m.view("u4") >> 7).view("i4"), M)


@pytest.mark.parametrize("op", [operator.and_, operator.or_, operator.xor, lambda a, b: ~a & b])
def test_mask_operators_match_numpy(op):
    check(op, op, A > 0, B > 0)


@pytest.mark.parametrize(
    ("ours", "reference"),
    [
        (operator.neg, np.negative),
        (abs, np.abs),
        (simd.sqrt, np.sqrt),
        (simd.floor, np.floor),
        (simd.is_finite, np.isfinite),
        (simd.ramp, lambda a: np.clip(a, 0, 1)),
        (simd.flush, lambda a: np.where(np.abs(a) < 1e-9, 0, a)),
    ],
)
def test_functions_of_one_value_match_numpy(ours, reference):
    check(ours, reference, A)


@pytest.mark.parametrize(("ours", "reference"), [(simd.maximum, np.maximum), (simd.minimum, np.minimum)])
def test_nan_passes_through_a_limit_from_either_side(ours, reference):
    check(ours, reference, A, B)
    check(lambda a: ours(a, 0.0), lambda a: reference(a, 0.0), A)
    check(lambda a: ours(0.0, a), lambda a: reference(0.0, a), A)
    check(ours, reference, M, N)


def test_where_selects_every_kind_of_value():
    check(simd.where, np.where, A > B, A, B)
    check(simd.where, np.where, M > N, M, N)
    check(simd.where, np.where, A > B, A > 0, B > 0)
    check(simd.where, lambda c, u, v: np.where(c[:, None], u, v), U[:, 0] > 0, U, V)


def test_conversion_rounds_down_and_stays_in_range():
    top = 2**31 - 128
    values = np.array([2.7, -2.2, 3e38, -np.inf, np.nan], np.float32)
    assert list(evaluate(simd.ints, Ints, values)) == [2, -3, top, -top, -top]
    check(simd.lanes, lambda m: m.astype("f4"), M)


def test_vector_algebra_matches_numpy():
    check(lambda u, v: -u * 2.0 + v / u - v.x * u, lambda u, v: -u * 2 + v / u - v[:, :1] * u, U, V)
    assert evaluate(simd.cross, Vec3, U, V) == pytest.approx(np.cross(U, V), abs=1e-6)
    assert evaluate(simd.dot, Lanes, U, V) == pytest.approx((U * V).sum(1), abs=1e-6)
    assert evaluate(simd.unit, Vec3, U) == pytest.approx(U / np.linalg.norm(U, axis=1)[:, None], abs=1e-6)


def test_trigonometry_is_as_accurate_as_it_states():
    angle = np.concatenate([np.linspace(-7, 7, 5001), np.linspace(-1000, 1000, 5001)]).astype("f4")
    both = evaluate(lambda a: Vec3(*simd.sin_cos(a), 0.0), Vec3, angle)
    assert both[:, 0] == pytest.approx(np.sin(angle.astype(float)), abs=2e-7)
    assert both[:, 1] == pytest.approx(np.cos(angle.astype(float)), abs=2e-7)
    y, x = RNG.normal(size=(2, 9000)).astype("f4") * np.logspace(-6, 6, 9000, dtype="f4")
    y[:5], x[:5] = [0, 0, 0, 1, -1], [0, 1, -1, 0, 0]
    assert evaluate(simd.atan2, Lanes, y, x) == pytest.approx(np.arctan2(y.astype(float), x), abs=4e-7)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda a, m: a + (a > 0), "expected Lanes, got Mask"),
        (lambda a, m: (a > 0) & 1.0, "expected Mask, got float"),
        (lambda a, m: a * m, "expected Lanes, got Ints"),
        (lambda a, m: m + 0.5, "expected Ints, got float"),
        (lambda a, m: Vec3(a, a, a) + a, "expected Vec3, got Lanes"),
        (lambda a, m: a if a > 0 else -a, "cannot branch on Mask"),
        (lambda a, m: simd.where(a, a, a), "expected Mask, got Lanes"),
        (lambda a, m: m, "expected Lanes, got Ints"),
    ],
)
def test_mixing_types_is_an_error_that_names_them(wrong, message):
    with pytest.raises(numba.TypingError, match=message):
        evaluate(wrong, Lanes, A[:37], M)


def test_threefry_gives_its_published_answers():
    """The known-answer vectors of Random123 for 20 rounds."""
    words = [[0, 0, 0, 0], [0xFFFFFFFF] * 4, [0x13198A2E, 0x03707344, 0x243F6A88, 0x85A308D3]]
    answers = [[0x6B200159, 0x99BA4EFE], [0x1CB996FC, 0xBB002BE7], [0xC4923A9C, 0x483DF7A0]]
    inputs = np.array(words, "u4").view("i4").T
    for half in range(2):
        found = evaluate(lambda a, b, c, d, half=half: threefry((a, b), (c, d))[half], Ints, *inputs)
        assert list(found.view("u4")) == [answer[half] for answer in answers]


class Entry(NamedTuple):
    a: Lanes
    b: Ints
    c: Lanes
    d: Lanes
    e: Lanes


class Part(Block):
    size: Lanes
    place: Vec3


class Sample(Block):
    table: Table[Entry]
    index: Ints
    whole: Ints
    found: Vec3
    chosen: Mask
    stream: Stream
    fixed: Annotated[Row[Lanes], 3]
    parts_used: int
    parts: Row[Part]


@formula
def look_up(sample):
    entry = sample.table[sample.index]
    sample.found, sample.whole = Vec3(entry.a, entry.d, entry.e), entry.b


@numba.njit
def look_up_all(samples, count):
    for index in range(count):
        look_up(samples[index])


def test_tables_reach_every_row_past_float_precision_and_clamp_at_both_ends():
    rows = 2**23 + 9
    number = np.arange(rows)
    samples = Blocks(Sample, 21)
    samples.link("table", simd.pack_table(Entry, a=number % 1000, b=number, c=0, d=-(number % 7), e=2.5))
    index = np.array([-(2**31), -1, 0, 1, rows - 2, rows - 1, rows, 2**31 - 1, *RNG.integers(0, rows, 13)])
    samples.write("index", index)
    look_up_all(samples, len(samples))
    row = np.clip(index, 0, rows - 1)
    np.testing.assert_array_equal(samples.read("whole"), row)
    np.testing.assert_array_equal(samples.read("found").T, [row % 1000, -(row % 7), np.full(21, 2.5)])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda blocks: pickle.loads(pickle.dumps(blocks))])
def test_copied_blocks_own_their_tables(duplicate):
    samples, table = Blocks(Sample, 3), simd.pack_table(Entry, a=0, b=[4, 5, 6], c=0, d=0, e=0)
    samples.link("table", table)
    samples.write("index", [2, 0, 1])
    twin = duplicate(samples)
    table[:] = 0
    look_up_all(twin, 1)
    assert list(twin.read("whole")) == [6, 4, 5]


@numba.njit
def grow_parts(samples, count):
    for index in range(count):
        sample = samples[index]
        if simd.any_car(sample.chosen):
            for part in range(sample.parts_used):
                sample.parts[part].size += simd.where(sample.chosen, sample.parts[part].place.y * 2.0, 0.0)


@pytest.mark.parametrize("parts", [1, 5])
def test_routines_loop_over_a_row_whose_length_is_chosen_at_run_time(parts):
    samples = Blocks(Sample, 40, parts)
    place, chosen = RNG.normal(size=(40, parts, 3)).astype("f4"), np.arange(40) % 33 == 2
    samples.write("parts_used", parts)
    samples.write("parts.place", place)
    samples.write("chosen", chosen)
    grow_parts(samples, len(samples))
    np.testing.assert_array_equal(samples.read("parts.size"), place[..., 1] * 2 * chosen[:, None])
    assert len(grow_parts.signatures) == 1


def test_spare_lanes_copy_the_last_car_and_never_show():
    samples = Blocks(Sample, 18)
    samples.write("index", np.arange(18))
    assert list(samples.array["index"][1]) == [16] + [17] * 15
    samples.write("index", [7], rows=np.array([17]))
    assert list(samples.array["index"][1]) == [16] + [7] * 15
    assert samples.read("index").shape == (18,)
    assert not np.shares_memory(samples.read("index"), samples.array)


@formula
def draw_two(sample):
    sample.found = Vec3(*simd.draw(sample.stream, sample.chosen), 0.0)


def test_streams_are_uniform_and_move_on_only_for_chosen_cars():
    samples = Blocks(Sample, 4096)
    keys = simd.stream_keys([*range(4095), 2**100])
    samples.write("stream.key_low", keys[:, 0])
    samples.write("stream.key_high", keys[:, 1])
    samples.write("chosen", chosen := np.arange(4096) % 2 == 0)
    run = numba.njit(lambda blocks: [draw_two(blocks[i]) is None for i in range(256)])
    first, second = (run(samples) and samples.read("found")[:, :2] for _ in range(2))
    assert 0 <= first.min() < first.max() < 1
    assert first.mean() == pytest.approx(1 / 2, abs=0.01)
    assert first.var() == pytest.approx(1 / 12, abs=0.003)
    np.testing.assert_array_equal((first != second).any(axis=1), chosen)


class Columns(Block):
    row: Annotated[Row[Lanes], 11]


new_columns = simd.scratch(Columns)


@numba.njit
def pass_through(source, store, target):
    columns = new_columns().row
    for block in range(-(-len(source) // simd.WIDTH)):
        simd.load_rows(source, block, columns)
        store(target, block, columns)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(1, 5), (16, 4), (21, 3), (32, 8), (37, 11)])
def test_matrices_pass_through_scratch_memory_unchanged(shape, order):
    source, guarded = RNG.normal(size=shape).astype("f4"), np.full((48, 12), 7, np.float32, order)
    pass_through(source, simd.store_rows, guarded[: shape[0], : shape[1]])
    expected = np.pad(source, [(0, 48 - shape[0]), (0, 12 - shape[1])], constant_values=7)
    np.testing.assert_array_equal(guarded, expected)


@pytest.mark.parametrize("shape", [(1, 5), (16, 4), (37, 11)])
def test_a_sheet_holds_each_car_in_a_column_and_nothing_past_it_is_written(shape):
    source, guarded = RNG.normal(size=shape).astype("f4"), np.full((shape[1] + 16, shape[0]), 7.0)
    pass_through(source, simd.store_readout, guarded[: shape[1]])
    np.testing.assert_array_equal(guarded, np.pad(source.T, [(0, 16), (0, 0)], constant_values=7))


@pytest.mark.parametrize(("threads", "steps"), [(1, 1), (2, 1), (3, 1), (256, 1), (3, 1000), (2, 0)])
@pytest.mark.parametrize("blocks", [range(1), range(2), range(33), range(7, 107), range(5000)], ids=str)
def test_threads_cover_every_block_once(blocks, threads, steps):
    done = []
    simd.run_blocks(lambda *bounds: done.extend(range(*bounds)), blocks, threads, steps=steps)
    assert sorted(done) == list(blocks)


def test_small_batches_stay_whole():
    calls = []
    simd.run_blocks(lambda *bounds: calls.append(bounds), 20, 3)
    assert calls == [(0, 20)]


def test_a_thread_that_is_held_up_leaves_the_rest_to_the_other():
    done, last_piece = [], threading.Event()

    def kernel(start, stop):
        if start == 0:
            assert last_piece.wait(60)
        done.append((start, stop))
        if stop == 256:
            last_piece.set()

    simd.run_blocks(kernel, 256, 2)
    start, stop = done[-1]
    assert start == 0
    assert stop < 128
