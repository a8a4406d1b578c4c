"""How kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough for sums to vectorise. Full fastmath assumes finite values and turns -inf into NaN.
# Even these can fold `np.isfinite` of a sum to true, so compare with infinity instead.
_SAFE_MATH = {"contract", "reassoc", "nsz"}
_OPTIONS = {"error_model": "numpy", "fastmath": _SAFE_MATH, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function, cache it on disk, and let it run without the GIL.

    The cache does not notice a change to a callee in another file: after one, delete __pycache__.
    """
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled.enable_caching()
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a helper into the kernels that call it, for a call that is made on every frame."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))
