"""How each kind of claim is tested at a point."""
