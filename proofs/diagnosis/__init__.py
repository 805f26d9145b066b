"""How to mend a wrong claim. Nothing is suggested that has not been read back in and confirmed."""

from proofs.diagnosis.mending import mend
from proofs.diagnosis.shapes import mend_shapes

__all__ = ["mend", "mend_shapes"]
