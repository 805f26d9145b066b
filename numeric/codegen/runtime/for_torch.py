"""For PyTorch."""

from typing import Any

import torch


def _floats(value: Any) -> Any:
    return torch.as_tensor(value, dtype=torch.float64)


def _constant(value: Any) -> Any:
    return value.detach()


def _index(position: Any, length: int) -> Any:
    """Positions count from 1. One that is out of range belongs to a term that is not selected."""
    return torch.clip(position - 1, 0, length - 1).long()


def _triangular_inverse(lower: Any) -> Any:
    return torch.linalg.solve_triangular(lower, torch.eye(lower.shape[-1]).to(lower), upper=False)
