"""Helpers for other people's test suites."""

from proofs.extras import import_extra

import_extra("hypothesis", "testing")

from proofs.testing.identities import assert_identity  # noqa: E402
from proofs.testing.implementations import assert_implements  # noqa: E402
from proofs.testing.strategies import values  # noqa: E402

__all__ = ["assert_identity", "assert_implements", "values"]
