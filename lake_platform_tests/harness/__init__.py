"""What the tests drive the product with: the command line, servers and real data."""
