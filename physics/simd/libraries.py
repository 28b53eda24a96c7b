"""Spares Numba from optimising a routine and making its machine code, since every caller does both again."""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Draft(JITCodeLibrary):  # type: ignore[misc]
    """Instructions as they were emitted, which are only ever linked into a caller's."""

    def _optimize_functions(self, module: Any) -> None:
        pass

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


class DraftCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Draft(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
