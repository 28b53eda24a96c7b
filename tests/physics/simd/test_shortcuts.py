"""Ways to do less work must leave every result as it would have been."""

from typing import Annotated, NamedTuple

import numpy as np
import pytest

from slipangle.physics import simd
from slipangle.physics.simd import WIDTH, Block, Blocks, Ints, Kept, Lanes, Mask, Row, Table, formula, kernel

ROWS, TURNS, ITEMS = 50, 40, 5


class Entry(NamedTuple):
    number: Ints
    half: Lanes
    square: Lanes


class Pair(Kept):
    rows: Annotated[Row[Entry], 2]


class Turn(Block):
    index: Ints
    number: Ints
    next_square: Lanes


class Walk(Block):
    table: Table[Entry]
    turns: Annotated[Row[Turn], TURNS]


new_pair = simd.scratch(Pair)


@kernel
def walk_table(walks):
    walk, kept = walks[0], new_pair()
    simd.forget(kept)
    for number in range(TURNS):
        turn = walk.turns[number]
        simd.recall(kept, walk.table, turn.index)
        turn.number, turn.next_square = simd.lazily(kept.rows, 0).number, kept.rows[1].square


@pytest.mark.parametrize("moving", [0.0, 0.1, 0.4, 1.0])
def test_kept_rows_are_the_tables_however_many_cars_move_on(moving):
    random, numbers, walks = np.random.default_rng(0), np.arange(ROWS), Blocks(Walk, WIDTH)
    steps = random.integers(-9, 10, (WIDTH, TURNS)) * (random.random((WIDTH, TURNS)) < moving)
    index = random.integers(-5, ROWS + 5, (WIDTH, 1)) + steps.cumsum(axis=1)
    walks.link("table", simd.pack_table(Entry, number=numbers, half=numbers / 2, square=numbers**2))
    walks.write("turns.index", index)
    walk_table(walks)
    inside = index.clip(0, ROWS - 2)
    np.testing.assert_array_equal(walks.read("turns.number"), inside)
    np.testing.assert_array_equal(walks.read("turns.next_square"), (inside + 1) ** 2)


class Value(Block):
    value: Lanes


class Item(Value):
    chosen: Mask


class Items(Block):
    factor: Lanes
    packed: Value
    items: Annotated[Row[Item], ITEMS]


@kernel
def scale_chosen(blocks):
    own, crowd, size = blocks[0], simd.new_crowd(), 0
    for item in range(ITEMS):
        size = simd.enlist(crowd, size, item, own.items[item].chosen)
    for first in range(0, size, WIDTH):
        for place in range(min(size - first, WIDTH)):
            item, lane = simd.member(crowd, first + place)
            simd.copy_lane(own.packed, place, own.items[item], lane)
        own.packed.value *= simd.pick(own.factor, simd.lanes_from(crowd, first))
        for place in range(min(size - first, WIDTH)):
            item, lane = simd.member(crowd, first + place)
            simd.copy_lane(own.items[item], lane, own.packed, place)


@pytest.mark.parametrize("share", [0.0, 0.05, 0.3, 1.0])
def test_a_crowd_gives_each_member_its_own_result(share):
    random, blocks = np.random.default_rng(0), Blocks(Items, WIDTH)
    values, chosen = random.integers(1, 99, (WIDTH, ITEMS)), random.random((WIDTH, ITEMS)) < share
    factors = np.arange(2, WIDTH + 2)
    for path, each in ("factor", factors), ("items.value", values), ("items.chosen", chosen):
        blocks.write(path, each)
    scale_chosen(blocks)
    np.testing.assert_array_equal(
        blocks.read("items.value"), np.where(chosen, values * factors[:, None], values)
    )


class Angle(Block):
    x: Lanes
    y: Lanes
    results: Annotated[Row[Lanes], 3]


@formula
def _turn(block):
    block.results.put(0, (simd.atan2(block.y, block.x), *simd.sin_cos(block.y)))


@kernel
def turn_all(blocks, count):
    for index in range(count):
        _turn(blocks[index])


def test_small_angles_have_the_same_bits_beside_a_large_one():
    small = np.append(np.random.default_rng(0).uniform(-0.4, 0.4, WIDTH - 3), [0.0, -0.0])
    blocks = Blocks(Angle, 2 * WIDTH)
    blocks.write("x", 1.0)
    blocks.write("y", np.concatenate([small, [0.1], small, [3.0]]))
    turn_all(blocks, 2)
    alone, beside = blocks.read("results").reshape(2, WIDTH, 3)[:, :-1]
    assert alone.tobytes() == beside.tobytes()
    np.testing.assert_allclose(
        alone, np.column_stack([np.arctan(small), np.sin(small), np.cos(small)]), atol=4e-7
    )
