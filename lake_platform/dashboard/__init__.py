"""A static site for people who only read."""
