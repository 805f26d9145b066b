"""What users meet: verdicts, documents, reports and the `derive` command."""
