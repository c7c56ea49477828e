"""Reading what the lake holds: questions, health and lineage."""
