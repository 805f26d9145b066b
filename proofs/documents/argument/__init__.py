"""The part that each relation plays: claim, definition, condition or consequence."""
