"""From a table or a simulated design to a matrix with named groups."""
