"""Reading what the lake holds: questions, health, lineage, diffs and test cases."""
