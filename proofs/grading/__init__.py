"""Grading a class: each submission's steps, and its final answers against a key's."""
