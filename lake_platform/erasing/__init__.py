"""`lake erase`: finding the rows, and removing them from all that the platform holds."""
