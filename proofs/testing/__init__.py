"""Helpers for other people's test suites. `proofs` loads each when it is first used."""

from proofs.extras import import_extra

import_extra("hypothesis", "testing")
