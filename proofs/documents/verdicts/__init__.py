"""From the results of cases to the verdicts on steps."""
