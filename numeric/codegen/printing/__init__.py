"""Plans as Python source, for each target."""
