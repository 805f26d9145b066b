"""What a document says about its names, in formulas and in words."""
