"""From terms to a sequence of steps that costs little."""
