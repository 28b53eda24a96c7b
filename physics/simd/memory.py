"""How a kernel sees memory: blocks of per-car fields, rows of them, and tables that cars index."""

from __future__ import annotations

import functools
import itertools
import typing
from collections.abc import Iterable, Iterator
from typing import Any, Generic, NamedTuple, Self, TypeVar, cast

from llvmlite import ir
from numba.core import cgutils

from slipangle.physics.simd.quads import QUAD, read_quads
from slipangle.physics.simd.values import (
    INT,
    LONG,
    WIDTH,
    Index,
    Ints,
    Lanes,
    Mask,
    Value,
    Vec3,
    builder,
    splat,
)

T = TypeVar("T")
SLOT_BYTES = 4 * WIDTH
BYTE_POINTER = ir.IntType(8).as_pointer()
_READ_INTO_LEVEL_2 = (0, 2, 1)
"""The arguments of `llvm.prefetch`. Level 2 of the cache can wait for more lines at once than level 1."""


class Field(NamedTuple):
    kind: Any
    """The annotation, without any count."""
    offset: int
    length: int | None
    """Items of a `Row`; None where the row is open-ended, or the field is no row."""


class Quad(NamedTuple):
    """A table's row of four like values."""

    a: Lanes
    b: Lanes
    c: Lanes
    d: Lanes


class Block:
    """Fields for 16 cars. Subclasses declare them by annotation; reading or assigning one moves whole lanes.

    A field is `Lanes`, `Ints`, `Mask`, `Vec3`, an `int` that the cars share, another block, a named tuple of
    values, `Annotated[Row[...], length]`, or a pointer: a `Table`, a `Stage` or `Linked`. The last field may
    be a `Row` with no length: that is chosen when the blocks are made, and needs no new compile.

    A subclass may declare further fields after such a row, which a kernel reaches through `past`.

    A subclass may give a field another type, and the field keeps its place. A routine can call a block's
    static methods, if they are formulas or routines, and so gets those of the type that it is compiled for.
    """

    __slots__ = ("code",)
    code: Any

    def __init__(self, code: Any) -> None:
        object.__setattr__(self, "code", code)

    if not typing.TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            return _load(*self._locate(name))

        def __setattr__(self, name: str, value: Any) -> None:
            _store(*self._locate(name), value)

    def past(self, row: Row[Any], length: int) -> Self:
        """For the fields after the open-ended `row`, and only for those."""
        return type(self)(_past(self.code, builder().mul(_long(length), LONG(size(row.item)))))

    def amend(self, name: str, **values: Any) -> None:
        """Assign some values of a field that is a named tuple."""
        record, address = self._locate(name)
        for column, part in zip(columns(record), _parts(record, address), strict=True):
            if column in values:
                _store(*part, values[column])

    def _locate(self, name: str) -> tuple[Any, Any]:
        field = fields(cast(Any, type(self))).get(name)
        if field is None:
            raise AttributeError(
                f"{type(self).__name__} has no field {name!r}; declare it as `{name}: Lanes`"
            )
        return field.kind, _past(self.code, LONG(field.offset))


class Row(Value, Generic[T]):
    """Items of one kind side by side inside a block, such as a car's wheels. Indices are not checked."""

    def __init__(self, code: Any, item: Any) -> None:
        super().__init__(code)
        self.item = item

    def __getitem__(self, index: int) -> T:
        return cast(T, _load(self.item, self._address(index)))

    def __setitem__(self, index: int, value: T) -> None:
        _store(self.item, self._address(index), value)

    def rest(self, first: int) -> Row[T]:
        return Row(self._address(first), self.item)

    def put(self, first: int, values: Iterable[T]) -> None:
        """Store values side by side, from index `first` on."""
        rest = self.rest(first)
        for index, value in enumerate(values):
            rest[index] = value

    def _address(self, index: int | Index) -> Any:
        return _past(self.code, builder().mul(_long(index), LONG(size(self.item))))


class Table(Value, Generic[T]):
    """Rows of numbers from which each car reads its own. `T` is a named tuple of `Lanes` and `Ints`."""

    def __init__(self, code: Any, row: Any) -> None:
        super().__init__(code)
        self.row = row

    def __getitem__(self, index: Ints | int) -> T:
        """Each car's row, where an index outside the table reads the nearest end; or one row for all."""
        return self._shared_row(index) if isinstance(index, Index) else self.rows_from(Ints.of(index), 1)[0]

    def rows_from(self, index: Ints, count: int) -> list[T]:
        """Each car's row and those after it."""
        starts, stride = self._row_starts(index, count), 4 * row_words(self.row)
        return [self._row([_past(start, LONG(stride * row)) for start in starts]) for row in range(count)]

    def copy_for(self, lane: Index, index: Ints, target: Row[T], count: int) -> None:
        """`rows_from`, for one car."""
        emit = builder()
        start = self._start(emit.extract_element(self._inside(index, count).code, lane.code))
        own = _past(target.code, emit.mul(lane.code, LONG(4)))
        for slot, (row, column) in enumerate(itertools.product(range(count), range(len(columns(self.row))))):
            word = _read(_past(start, LONG(4 * (row * row_words(self.row) + column))), INT)
            emit.store(word, emit.bitcast(_past(own, LONG(slot * SLOT_BYTES)), INT.as_pointer()), align=4)

    def _row(self, starts: list[Any]) -> T:
        kinds = columns(self.row).values()
        places = ([_past(start, LONG(4 * first)) for start in starts] for first in range(0, len(kinds), QUAD))
        codes = [code for quads in places for code in read_quads(quads)]
        values = (kind(builder().bitcast(code, kind.llvm)) for kind, code in zip(kinds, codes, strict=False))
        return cast(T, self.row(*values))

    def prefetch(self, index: Ints) -> None:
        """Start to bring each car's row into the cache, without waiting for it."""
        for start in self._row_starts(index):
            prefetch(start)

    def _shared_row(self, index: Index) -> T:
        """This index is not checked. The row may have `int` columns."""
        start = self._start(index.code)
        words = ((kind, _past(start, LONG(4 * at))) for at, kind in enumerate(columns(self.row).values()))
        values = (
            _load(int, word) if kind is int else kind(splat(_read(word, kind.llvm.element)))
            for kind, word in words
        )
        return cast(T, self.row(*values))

    def _inside(self, index: Ints, count: int) -> Ints:
        emit, last = builder(), Ints.of(Index(_read(_past(self.code, LONG(8)), LONG))) - count
        inside = emit.select((index < last).code, index.code, last.code)
        return Ints(emit.select((index > 0).code, inside, Ints.of(0).code))

    def _row_starts(self, index: Ints, count: int = 1) -> list[Any]:
        """By way of memory, which is quicker than taking each number out of its vector."""
        emit, data = builder(), builder().inttoptr(_read(self.code, LONG), LONG.as_pointer())
        place = cgutils.alloca_once(emit, Ints.llvm)
        # In units of 8 bytes, which an instruction can scale by itself. That reaches 32 GB.
        emit.store((self._inside(index, count) * (row_words(self.row) // 2)).code, place)
        words = emit.bitcast(place, INT.as_pointer())
        loads = [_VolatileLoad(emit.block, emit.gep(words, [INT(lane)])) for lane in range(WIDTH)]
        for load in loads:
            emit._insert(load)
        return [emit.bitcast(emit.gep(data, [emit.zext(load, LONG)]), BYTE_POINTER) for load in loads]

    def _start(self, row: Any) -> Any:
        emit = builder()
        data = emit.inttoptr(_read(self.code, LONG), BYTE_POINTER)
        return _past(data, emit.mul(emit.zext(row, LONG), LONG(4 * row_words(self.row))))


class _VolatileLoad(ir.LoadInstr):  # type: ignore[misc]
    def descr(self, text: list[str]) -> None:
        super().descr(text)
        text[-1] = text[-1].replace("load", "load volatile", 1)


class Stage(Value):
    """Code that was compiled apart, which a routine runs with `call`. `Blocks.link` points it at a `Code`."""


class Linked(Value, Generic[T]):
    """Other blocks, which a kernel reaches through this field. `Blocks.link` points it at them."""

    def __init__(self, code: Any, block: Any) -> None:
        super().__init__(code)
        self.block = block

    def __getitem__(self, index: int) -> T:
        address = builder().inttoptr(_read(self.code, LONG), BYTE_POINTER)
        return cast(T, self.block(_past(address, builder().mul(_long(index), self.stride))))

    @property
    def stride(self) -> Any:
        """The bytes from one block to the next."""
        return _read(_past(self.code, LONG(8)), LONG)


def _long(index: int | Index) -> Any:
    return index.code if isinstance(index, Index) else LONG(index)


def prefetch(address: Any) -> None:
    """A hint, which is harmless at any address."""
    signature = ir.FunctionType(ir.VoidType(), [BYTE_POINTER, INT, INT, INT])
    hint = builder().module.declare_intrinsic("llvm.prefetch", [BYTE_POINTER], signature)
    builder().call(hint, [address, *map(INT, _READ_INTO_LEVEL_2)])


@functools.cache
def columns(row: Any) -> dict[str, Any]:
    """The name and type of each column of a table's row."""
    return typing.get_type_hints(row)


def row_words(row: Any) -> int:
    """The 4-byte words that one row of a table takes."""
    return -(-len(columns(row)) // QUAD) * QUAD


@functools.cache
def fields(block: type) -> dict[str, Field]:
    """Where each field of a block lies."""
    layout, offset = {}, 0
    for name, kind in typing.get_type_hints(block, include_extras=True).items():
        if name == "code" or typing.get_origin(kind) is typing.ClassVar:
            continue
        length = None
        if typing.get_origin(kind) is typing.Annotated:
            kind, length = typing.get_args(kind)
        layout[name] = Field(kind, offset, length)
        offset += _field_size(layout[name])
    return layout


def size(kind: Any) -> int:
    """The bytes that a value or a block takes, without an open-ended row."""
    if is_block(kind):
        return sum(map(_field_size, fields(kind).values()))
    if _is_record(kind):
        return sum(map(size, columns(kind).values()))
    return 3 * SLOT_BYTES if kind is Vec3 else SLOT_BYTES


def slot_total(block: type) -> int:
    return size(block) // SLOT_BYTES


def is_block(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Block)


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, tuple)


def _parts(record: Any, address: Any) -> Iterator[tuple[Any, Any]]:
    """The kind and address of each value of a named tuple."""
    offset = 0
    for kind in columns(record).values():
        yield kind, _past(address, LONG(offset))
        offset += size(kind)


def _field_size(field: Field) -> int:
    if typing.get_origin(field.kind) is Row:
        return (field.length or 0) * size(typing.get_args(field.kind)[0])
    return size(field.kind)


def _past(address: Any, offset: Any) -> Any:
    return builder().gep(address, [offset], inbounds=True)


def _read(address: Any, llvm: Any) -> Any:
    return builder().load(builder().bitcast(address, llvm.as_pointer()), align=4)


def _load(kind: Any, address: Any) -> Any:
    if kind is Vec3:
        return Vec3(*(_load(Lanes, _past(address, LONG(axis * SLOT_BYTES))) for axis in range(3)))
    if kind is Mask:
        return _load(Ints, address) != 0
    if kind is Lanes or kind is Ints:
        return kind(_read(address, kind.llvm))
    if kind is int:
        return Index(builder().sext(_read(address, INT), LONG))
    if is_block(kind) or kind is Stage:
        return kind(address)
    if _is_record(kind):
        return kind(*(_load(*part) for part in _parts(kind, address)))
    return typing.get_origin(kind)(address, *typing.get_args(kind))


def _store(kind: Any, address: Any, value: Any) -> None:
    if kind is Vec3:
        for axis, part in enumerate(Vec3.of(value).axes):
            _store(Lanes, _past(address, LONG(axis * SLOT_BYTES)), part)
    elif kind is Mask:
        _store(Ints, address, Mask.of(value).words)
    elif kind is Lanes or kind is Ints:
        builder().store(kind.of(value).code, builder().bitcast(address, kind.llvm.as_pointer()), align=4)
    elif _is_record(kind):
        for (part, place), item in zip(_parts(kind, address), value, strict=True):
            _store(part, place, item)
    else:
        raise TypeError(f"a kernel cannot assign a whole {getattr(kind, '__name__', kind)}")
