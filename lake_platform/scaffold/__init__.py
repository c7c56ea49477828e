"""What `lake new` and `lake sample` write: a domain of your own, and generated files."""
