"""Commands for the databases and AWS."""

import click

COMMANDS: list[click.Command] = []
