"""The typed, immutable tree that every other part of the product works on."""
