"""A generated function against the oracle: against its closed form in balls, and against the formula as written."""
