"""The lists of a step among props. They are too large for a stack, so each thread has one set of them."""

import threading
from collections.abc import Callable
from typing import Any

from slipangle.physics.props.scene import Scene
from slipangle.physics.simd import Blocks

_of_thread = threading.local()


def with_bench(kernel: Callable[..., None], cars: Blocks[Any], *arguments: Any) -> None:
    """Call a kernel, whose last two arguments are a range of the blocks of `cars`."""
    if not hasattr(_of_thread, "scene"):
        _of_thread.scene = Blocks(Scene)
    cars.array["props"]["scene"][arguments[-2] : arguments[-1], 0] = _of_thread.scene.address
    kernel(*arguments)
