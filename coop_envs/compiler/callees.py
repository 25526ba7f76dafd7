"""Compiling the functions that only kernels call, without making machine code for each.

Numba would optimise and assemble every function by itself, with all that it calls, and then again
inside each of its callers. Doing that once, in the kernel, halves the time that a game compiles.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class CalleePipeline(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Callee(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _Callee(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Left to the kernel."""

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # Numba keeps this copy, and links it into each caller
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # LLVM makes no code for these
        super()._finalize_final_module()
