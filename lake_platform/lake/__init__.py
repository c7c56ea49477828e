"""What is stored: bronze files, Delta tables, and the record of each load."""
