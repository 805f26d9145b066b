"""From files to sentences and chains of relations, each character with its place."""
