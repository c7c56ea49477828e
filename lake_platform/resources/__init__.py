"""Connections to where data comes from: HTTP, MongoDB, AWS and the inbox."""
