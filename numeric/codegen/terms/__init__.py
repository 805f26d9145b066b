"""Terms, the form in which formulas are rewritten and planned, and what is known of them."""
