"""Commands for changing a live lake: test, diff and drop."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from lake_platform.cli.context import open_deployment, say, showing_progress
from lake_platform.cli.output import table_text
from lake_platform.declarations.errors import UsageError

if TYPE_CHECKING:
    from lake_platform.reading.cases import Mismatch

_CHANGES = ("added", "removed", "changed")
_WOULD_CHANGE = 3


@click.command()
@click.argument("names", metavar="[DOMAIN or TABLE]...", nargs=-1)
def test(names: tuple[str, ...]) -> None:
    """Run the cases in each domain's tests/<table>/<case>/. No lake is read or written."""
    from lake_platform.build.journal import describe
    from lake_platform.reading.cases import cases, run_case

    deployment, failed = open_deployment(), 0
    folders = list(cases(deployment, names))
    for folder in folders:
        try:
            problems = [_mismatch_text(each) for each in run_case(deployment, folder)]
        except Exception as error:
            problems = [describe(error)]
        failed += bool(problems)
        click.echo(f"{'FAILED' if problems else 'ok':<7}{folder.parent.name}/{folder.name}")
        for problem in problems:
            click.echo(problem)
    layout = "A case is a folder tests/<table>/<case>/ with a CSV for each input, and expected.csv."
    say(f"{len(folders) - failed} passed, {failed} failed." if folders else f"No cases. {layout}")
    if failed:
        raise SystemExit(1)


def _mismatch_text(mismatch: Mismatch) -> str:
    rows = [("-", *row) for row in mismatch.missing] + [("+", *row) for row in mismatch.unexpected]
    legend = f"{mismatch.file}: - is expected and missing, + is there and not expected"
    return f"{legend}\n{table_text(['', *mismatch.names], rows, group=False)}"


@click.command()
@click.argument("names", metavar="[DOMAIN or ASSET]...", nargs=-1)
@click.option("--format", "format_", type=click.Choice(["table", "json"]), default="table")
@click.option(
    "--examples", type=click.IntRange(min=0), default=3, help="Rows to show of each kind."
)
@click.option("--allow-shrink", is_flag=True, help="As a run with that option.")
@click.option(
    "--exit-code", is_flag=True, help=f"Exit with {_WOULD_CHANGE} if rows or columns change."
)
def diff(
    names: tuple[str, ...], format_: str, examples: int, allow_shrink: bool, exit_code: bool
) -> None:
    """Show what a run would change, downstream too. Nothing is written to the lake.

    The exit status is 1 if that run would fail.
    """
    from lake_platform.build.request import Request
    from lake_platform.reading.diff import diff

    # A transform may print.
    with showing_progress(), redirect_stdout(sys.stderr):
        entries = diff(open_deployment(), Request(names, allow_shrink=allow_shrink), examples)
    if format_ == "json":
        import msgspec

        # Unlike json, it writes NaN as null.
        click.echo(msgspec.json.format(msgspec.json.encode(entries), indent=1))
    elif entries:
        click.echo("\n\n".join("\n".join(_lines(entry)) for entry in entries))
    else:
        say("A run would change nothing.")
    if any(entry["failure"] for entry in entries):
        raise SystemExit(1)
    if exit_code and any(entry[key] for entry in entries for key in (*_CHANGES, "schema_changes")):
        raise SystemExit(_WOULD_CHANGE)


def _lines(entry: Mapping[str, Any]) -> Iterator[str]:
    counts = ", ".join(f"{entry[change]:,} {change}" for change in _CHANGES)
    yield f"{entry['table']}: {'would fail' if entry['failure'] else counts}"
    columns = [f"{name} in {count:,}" for name, count in entry["changed_columns"].items()]
    checks, failure = entry["checks"], entry["failure"]
    warnings = [
        f"{c['name']}: {c['message']}" for c in checks if not c["passed"] and not c["blocking"]
    ]
    passed = [f"{sum(c['passed'] for c in checks)} of {len(checks)} pass"] if checks else []
    for label, items in {
        "why": entry["why"],
        "schema": entry["schema_changes"],
        "changed": columns,
        "checks": [*passed, *warnings],
        "failure": [failure] if failure else [],
    }.items():
        if items:
            yield f"  {label}: {'; '.join(items)}"
    if examples := entry["examples"]:
        names = list(dict.fromkeys(name for example in examples for name in example["row"]))
        rows = [[e["change"], *(_shown(e, name) for name in names)] for e in examples]
        yield from (
            f"  {line}" for line in table_text(["", *names], rows, group=False).splitlines()
        )


def _shown(example: Mapping[str, Any], name: str) -> object:
    now, was = example["row"].get(name), example.get("was", {})
    if name not in was:
        return now
    return " -> ".join("NULL" if value is None else str(value) for value in (was[name], now))


@click.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask.")
def drop(name: str, yes: bool) -> None:
    """Remove a table, source or domain that is no longer declared, for good."""
    from lake_platform.erasing import dropping

    deployment = open_deployment()
    if name in deployment.catalog.broken:
        raise UsageError(f"{name} cannot be loaded: {deployment.catalog.broken[name]}")
    removal, store = dropping.removal_of(deployment, name), deployment.lake.store
    rows = [(store.uri(f.path), sum(e.size for e in store.files(f.path))) for f in removal.folders]
    copies = [
        (f"the served table {copy} at {database.url}", None) for database, copy in removal.served
    ]
    click.echo(table_text(["goes", "bytes"], [*rows, *copies]))
    if not yes:
        click.confirm("Remove this for good?", abort=True, err=True)
    dropping.drop(deployment, removal)
    say("Removed.")


COMMANDS = [test, diff, drop]
