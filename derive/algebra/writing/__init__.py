"""The way back from a normal form to a tree."""
