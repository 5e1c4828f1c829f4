"""How observations relate to the function."""
