"""How instructions become machine code. Numba would optimise and emit each routine again for every caller."""

import contextlib
import gc
from collections.abc import Iterator
from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import cpu_target


class _Whole(JITCodeLibrary):  # type: ignore[misc]
    """A kernel or a stage, with all its routines. It is optimised once, and is vectors already."""

    def __init__(self, name: str) -> None:
        super().__init__(cpu_target.target_context.codegen(), name)
        self.enable_object_caching()

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        options = binding.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization = options.slp_vectorization = False
        passes = binding.create_pass_builder(self._codegen._tm, options)
        passes.getModulePassManager().run(self._final_module, passes)


class _Draft(_Whole):
    """A routine's instructions as they were emitted, which are only ever linked into a caller's."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """Numba's last step is `codegen.set_env`, which would write into code that does not exist."""
        return self if self._finalized else self._codegen

    def set_env(self, name: str, environment: object) -> None:
        pass


@contextlib.contextmanager
def _no_collecting() -> Iterator[None]:
    """A compile makes millions of objects, and to search them for garbage takes a tenth of its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class KernelCompiler(Compiler):  # type: ignore[misc]
    library = _Whole

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library(function.__qualname__)
        with _no_collecting():
            return super().compile_extra(function)


class RoutineCompiler(KernelCompiler):
    library = _Draft


def library_of(module: Any) -> Any:
    """For a formula's module, or a copy of a routine's."""
    library = _Whole(module.name)
    library.add_llvm_module(module)
    return library
