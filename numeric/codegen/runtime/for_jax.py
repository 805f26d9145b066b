"""For JAX."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy import linalg


def _constant(value: Any) -> Any:
    return jax.lax.stop_gradient(value)


def _check_labels(name: str, labels: Any, count: int) -> None:
    if not isinstance(labels, jax.core.Tracer) and ((labels < 1) | (labels > count) | (labels % 1 != 0)).any():
        raise ValueError(f"{name} must hold whole numbers from 1 to {count}")


def _check_whole(name: str, values: Any, nonnegative: bool) -> None:
    if not isinstance(values, jax.core.Tracer) and ((values % 1 != 0) | ((values < 0) & nonnegative)).any():
        raise ValueError(f"{name} was read as an integer{' from 0 up' * nonnegative}: if it is not, declare it real")


def _triangular_inverse(lower: Any) -> Any:
    return linalg.solve_triangular(lower, jnp.broadcast_to(jnp.eye(lower.shape[-1]), lower.shape), lower=True)


def _mapped(function: Callable[..., Any], *scalars: Any) -> Any:
    """Scalar arguments broadcast, and their shape comes first in each result."""
    spread = jnp.broadcast_arrays(*scalars)
    for _ in spread[0].shape:
        function = jax.vmap(function)
    return function(*spread)
