"""The NumPy arrays behind blocks and tables, as Python fills and reads them."""

import typing
from collections.abc import Mapping
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slipangle.physics.simd.bridge import BlocksType
from slipangle.physics.simd.memory import (
    SLOT_BYTES,
    Block,
    Linked,
    Row,
    Stage,
    Table,
    columns,
    fields,
    is_block,
    row_words,
)
from slipangle.physics.simd.stages import Code
from slipangle.physics.simd.values import WIDTH, Ints, Lanes, Mask, Vec3

B = TypeVar("B", bound=Block)
Target: TypeAlias = "NDArray[np.float32] | Blocks[Any] | Code"
Annexes: TypeAlias = Mapping[str, tuple[type[Block], int]]
"""Further records of each block, by name: a kind, and the length of its open-ended row."""
MAX_TABLE_WORDS = 2**33
_POINTERS = (Table, Stage, Linked)
_SLOTS: dict[Any, Any] = {
    Lanes: ("f4", (WIDTH,)),
    Vec3: ("f4", (3, WIDTH)),
    Ints: ("i4", (WIDTH,)),
    Mask: ("i4", (WIDTH,)),
    int: ("i4", (WIDTH,)),
    **dict.fromkeys(_POINTERS, ("i8", (WIDTH // 2,))),
}


def _aligned_zeros(count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    raw = np.zeros(count * dtype.itemsize + SLOT_BYTES, np.uint8)
    return raw[-raw.ctypes.data % SLOT_BYTES :][: count * dtype.itemsize].view(dtype)


def _dtype(kind: Any, length: int | None, open_length: int) -> Any:
    if is_block(kind):
        parts = fields(kind).items()
        return np.dtype([(name, _dtype(part.kind, part.length, open_length)) for name, part in parts])
    if typing.get_origin(kind) is Row:
        item = _dtype(typing.get_args(kind)[0], None, open_length)
        return np.dtype((item.base, (open_length if length is None else length, *item.shape)))
    if isinstance(kind, type) and issubclass(kind, tuple):
        return np.dtype([(name, _dtype(part, None, open_length)) for name, part in columns(kind).items()])
    return np.dtype(_SLOTS[typing.get_origin(kind) or kind])


def empty_table(row: Any, count: int) -> NDArray[np.float32]:
    """The array behind a `Table` of `row`, all zeros."""
    if not 0 < count <= (most := min(MAX_TABLE_WORDS // row_words(row), 2**31 - 1)):
        raise ValueError(f"a table holds 1 to {most} rows, not {count}")
    return _aligned_zeros(count * row_words(row), np.dtype("f4")).reshape(count, -1)


def pack_table(row: Any, **values: ArrayLike) -> NDArray[np.float32]:
    """The array behind a `Table` of `row`, from one array per column."""
    table = empty_table(row, np.broadcast(*values.values()).size)
    for index, (name, kind) in enumerate(columns(row).items()):
        table.view("f4" if kind is Lanes else "i4")[:, index] = values[name]
    return table


def pack_quads(row: Any, values: NDArray[Any]) -> NDArray[np.float32]:
    """`pack_table` for a row of four columns, from an array of shape (rows, 4)."""
    return pack_table(row, **dict(zip(columns(row), values.T, strict=True)))


class Blocks(Generic[B]):
    """The fields of `kind` for `count` cars, as a structured array with one record per 16 cars.

    Fields are named by dotted path, in which a number picks one item of a row. Values have the car as their
    first axis, then the item of a row, then the axis of a vector. Spare lanes of the last block copy whatever
    is written to the last car, so they always hold a valid car, and they never show in what is read.

    `annexes` lie after the fields. A kernel finds one by `block_in`, and is compiled as if there were none.
    """

    def __init__(
        self, kind: type[B], count: int = 1, open_length: int = 0, annexes: Annexes | None = None
    ) -> None:
        self.kind, self.count, self.open_length, self.annexes = kind, count, open_length, dict(annexes or {})
        own = _dtype(kind, None, open_length)
        more = [(name, _dtype(annex, None, length)) for name, (annex, length) in self.annexes.items()]
        layout = np.dtype([*((name, own[name]) for name in own.names), *more])
        self.array = _aligned_zeros(-(-count // WIDTH), layout)
        self.address, self.stride = self.array.ctypes.data, self.array.itemsize
        self._numba_type_ = BlocksType(kind)
        self._links: dict[str, Target] = {}
        self._views: dict[str, tuple[NDArray[Any], bool]] = {}

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, index: int) -> B:
        """One block, inside a kernel."""
        raise TypeError("only a kernel can index blocks; use `read` and `write`")

    def read(self, path: str, rows: NDArray[np.intp] | None = None) -> NDArray[Any]:
        """A fresh array of one field, for all cars or for `rows`."""
        view, is_mask = self._view(path)
        if rows is not None:
            return np.asarray(view[rows // WIDTH, rows % WIDTH], bool if is_mask else None)
        values = (view != 0 if is_mask else view).copy(order="C")
        return values.reshape(-1, *view.shape[2:])[: self.count]

    def write(self, path: str, values: ArrayLike, rows: NDArray[np.intp] | None = None) -> None:
        """Set one field, for all cars or for `rows`."""
        view, _ = self._view(path)
        if rows is None:
            padded = np.empty((len(self) * WIDTH, *view.shape[2:]), view.dtype)
            padded[: self.count] = values
            padded[self.count :] = padded[self.count - 1]
            view[...] = padded.reshape(view.shape)
        else:
            view[rows // WIDTH, rows % WIDTH] = values
            if self.count - 1 in rows:
                last = (self.count - 1) % WIDTH
                view[-1, last:] = view[-1, last]

    def link(self, path: str, target: Target) -> None:
        """Point a field at an array from `pack_table`, at other blocks or at code, and keep that alive."""
        self._links[path] = target
        if isinstance(target, np.ndarray):
            words = target.ctypes.data, len(target)
        else:
            words = target.address, target.stride if isinstance(target, Blocks) else 0
        self._view(path)[0][:, :2] = words

    def code(self, path: str) -> Code:
        """What a `Stage` points at."""
        return typing.cast(Code, self._links[path])

    def first_slot(self, name: str) -> int:
        """Where an annex begins."""
        return int(self.array[name].ctypes.data - self.address) // SLOT_BYTES

    def slots(self, path: str) -> NDArray[np.intp]:
        """Where the parts of a field lie among a block's slots, in the shape of one car's value."""
        view, _ = self._view(path)
        offsets = np.tensordot(view.strides[2:], np.indices(view.shape[2:]), 1) if view.ndim > 2 else 0
        return np.asarray((view.ctypes.data - self.address + offsets) // SLOT_BYTES, np.intp)

    def words(self) -> NDArray[np.uint32]:
        """The bits of every slot, by car."""
        by_block = self.array.view(np.uint32).reshape(len(self), -1, WIDTH)
        return by_block.swapaxes(1, 2).reshape(len(self) * WIDTH, -1)[: self.count]

    def paths(self) -> list[str]:
        """The path of every field that holds values."""
        more = (path for name, (annex, _) in self.annexes.items() for path in _paths(annex, f"{name}."))
        return [*_paths(self.kind, ""), *more]

    def _view(self, path: str) -> tuple[NDArray[Any], bool]:
        if path not in self._views:
            view, kind = self.array, typing.cast(Any, self.kind)
            for name in path.split("."):
                if name.isdigit():
                    view = view[:, int(name)]
                elif view is self.array and name in self.annexes:
                    view, kind = view[name], self.annexes[name][0]
                else:
                    view, kind = view[name], _item(fields(kind)[name].kind)
            self._views[path] = np.moveaxis(view, -1, 1), kind is Mask
        return self._views[path]

    def __reduce__(self) -> tuple[Any, ...]:
        layout = self.kind, self.count, self.open_length, self.annexes
        return Blocks, layout, (self.array.tobytes(), self._links)

    def __setstate__(self, state: tuple[bytes, dict[str, Target]]) -> None:
        self.array.view(np.uint8)[:] = np.frombuffer(state[0], np.uint8)
        for path, target in state[1].items():
            self.link(path, target)


def _item(kind: Any) -> Any:
    return typing.get_args(kind)[0] if typing.get_origin(kind) is Row else kind


def _paths(kind: Any, prefix: str) -> list[str]:
    if is_block(kind):
        parts = fields(kind).items()
        return [path for name, part in parts for path in _paths(_item(part.kind), f"{prefix}{name}.")]
    return [] if (typing.get_origin(kind) or kind) in _POINTERS else [prefix[:-1]]
