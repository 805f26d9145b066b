"""For PyTorch."""

from typing import Any

import torch


def _floats(value: Any) -> Any:
    """PyTorch cannot share the memory of a reversed or read-only NumPy array, so those are all copied."""
    return torch.as_tensor(value.astype(float) if hasattr(value, "astype") else value, dtype=torch.float64)


def _constant(value: Any) -> Any:
    return value.detach()


def _index(position: Any, length: int) -> Any:
    """Positions count from 1. One that is out of range belongs to a term that is not selected."""
    return torch.clip(position - 1, 0, length - 1).long()


def _triangular_inverse(lower: Any) -> Any:
    return torch.linalg.solve_triangular(lower, torch.eye(lower.shape[-1]).to(lower), upper=False)
