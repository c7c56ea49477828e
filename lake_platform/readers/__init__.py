"""Bytes to typed rows, for every source.

A format's reader yields the declared columns with their original values. `landing` then types
them, with the same rules whatever the format.
"""
