"""How kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough for sums to vectorise. Full fastmath assumes finite values and turns -inf into NaN.
_SAFE_MATH = {"contract", "reassoc", "nsz"}


def kernel(function: Function) -> Function:
    """Compile a function, cache it on disk, and let it run without the GIL.

    The cache does not notice a change to a callee in another file: after one, delete __pycache__.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=_SAFE_MATH)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled.enable_caching()
    return cast(Function, compiled)
