"""Commands that only read: query, ask and status."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from lake_platform.cli.context import open_deployment, say
from lake_platform.cli.output import FORMATS, choose_format, emit, table_text
from lake_platform.declarations.errors import LakeError, UsageError

if TYPE_CHECKING:
    import pyarrow as pa

    from lake_platform.lake.catalog import Catalog
    from lake_platform.reading.health import Health
    from lake_platform.reading.status import Status


def _result_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option(
            "--on",
            type=click.Choice(["warehouse", "rds"]),
            help="Ask that database instead of the lake.",
        ),
        click.option(
            "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file."
        ),
        click.option(
            "--format", "format_", type=click.Choice(FORMATS), help="Default: table, or the file's."
        ),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("sql")
@click.option("--as-of", metavar="TIME", help="The lake as it was then. ISO 8601, UTC by default.")
@_result_options
def query(
    sql: str, as_of: str | None, format_: str | None, output: Path | None, on: str | None
) -> None:
    """Run read-only SQL on the tables, rejected.<table> and ledger."""
    from lake_platform.reading.answers import moment_of

    chosen, deployment = choose_format(format_, output), open_deployment()
    if on and as_of:
        raise UsageError("Only the lake has a past. Leave out --on or --as-of.")
    if on and (target := deployment.target(on)) is not deployment.embedded:
        _emit_arrow(target.query(sql), chosen, output)
    else:
        with deployment.embedded.result(sql, moment_of(as_of)) as result:
            emit(result, chosen, output)


@click.command()
@click.argument("name", metavar="[QUESTION]", required=False)
@click.option("--set", "assignments", multiple=True, metavar="NAME=VALUE", help="Set a parameter.")
@_result_options
def ask(
    name: str | None,
    assignments: tuple[str, ...],
    format_: str | None,
    output: Path | None,
    on: str | None,
) -> None:
    """List the business questions, or answer one."""
    import pyarrow as pa

    from lake_platform.reading.answers import answer

    chosen, deployment = choose_format(format_, output), open_deployment()
    if not name:
        _emit_arrow(pa.Table.from_pylist(_listing(deployment.catalog)), chosen, output)
        return
    question = deployment.catalog.questions.get(name)
    if not question:
        message = f"There is no question {name}. `lake ask` lists them."
        raise UsageError(deployment.catalog.not_found(message))
    if malformed := [text for text in assignments if "=" not in text]:
        raise UsageError(f"--set takes NAME=VALUE, not {malformed[0]}.")
    values = question.values({k: v for k, _, v in (text.partition("=") for text in assignments)})
    # Python needs tables that only the lake has.
    target = deployment.target(on) if on and not question.compute else deployment.embedded
    rows = answer(question, values, target)
    say(question.title)
    _emit_arrow(rows, chosen, output)
    if remark := question.note if len(rows) else question.when_empty.format(**values):
        say(remark)


@click.command()
@click.option("--format", "format_", type=click.Choice(["table", "json"]), default="table")
def status(format_: str) -> None:
    """Show each table's rows, rejects, age and open failures.

    The exit status is 1 while anything has failed, is stale, or has files that wait.
    """
    import json
    from dataclasses import asdict

    from lake_platform.build.erased import unfinished
    from lake_platform.reading.health import age_text, health_of
    from lake_platform.reading.leftovers import leftovers
    from lake_platform.reading.status import Status

    deployment = open_deployment()
    found = Status(deployment)
    report, broken = health_of(found), deployment.catalog.broken
    if format_ == "json":
        click.echo(json.dumps([asdict(table) for table in report], indent=1, default=str))
    elif not report and not broken:
        say("Nothing is loaded yet. Try `lake run`, `lake new` or `lake demo`.")
    elif report:
        rows = [(t.table, t.rows, t.rejects, age_text(t.age_seconds), t.state) for t in report]
        click.echo(table_text(["table", "rows", "rejects", "age", "state"], rows))
        for line in _explanations(found, report):
            click.echo(f"\n{line}")
        if any(table.generated for table in report):
            say("\nThis lake holds generated sample data.")
    if format_ != "json" and (left := leftovers(deployment)):
        listed = ", ".join(each.path for each in left)
        say(f"\nNo longer declared, and still in the lake: {listed}. `lake drop NAME` removes one.")
    for name, error in broken.items():
        say(f"\nFailed: the domain {name} cannot be loaded. {error}")
    if pending := unfinished(deployment.lake, deployment.catalog, deployment.settings):
        say(f"\nThe erasure {pending[0].id} is not finished here. `lake run` finishes it.")
    if broken or pending or any(table.state != "ok" for table in report):
        raise SystemExit(1)


def _explanations(found: Status, report: Sequence[Health]) -> Iterator[str]:
    catalog, plan = found.deployment.catalog, found.plan
    for failure in (f for f in found.every_failure() if f.asset not in catalog.broken):
        since = f" since {failure.since[:16].replace('T', ' ')} UTC" if failure.since else ""
        yield f"Failed{since}: {failure}"
    yield from (f"Waiting: {table.waits_for}" for table in report if table.waits_for)
    # The tables of one source pass over the same things.
    for text in dict.fromkeys(text for table in report for text in table.passed_over):
        yield f"{', '.join(t.table for t in report if text in t.passed_over)}: {text}"
    if held := [step for table in report for step in table.rolled_back]:
        yield f"Rolled back, until new input or `lake run --force`: {', '.join(held)}."
    if due := [table.table for table in report if table.is_due]:
        yield f"Due to be built by `lake run`: {', '.join(due)}."
    if old := [table.table for table in report if table.overdue]:
        yield f"Stale, since no new input has come in time: {', '.join(old)}."
    if behind := [t.table for t in report if t.state == "stale" and t.table not in (*due, *old)]:
        yield f"Stale, since made from a table that is not ok: {', '.join(behind)}."
    in_use = {table.domain for table in report}
    inbox = found.deployment.inbox
    idle = [s for a, s in catalog.sources.items() if a in plan.waiting and s.domain in in_use]
    # Whoever may not read the inbox can still read the lake.
    with suppress(LakeError, OSError):
        if filled := [source for source in idle if inbox.entries(source)]:
            yield f"Has files that are not loaded: {', '.join(source.name for source in filled)}."
        idle = [source for source in idle if source not in filled]
    if idle:
        yield f"No input yet, in {inbox.store.root}: {', '.join(source.name for source in idle)}."


def _listing(catalog: Catalog) -> list[dict[str, str]]:
    return [
        {
            "question": question.name,
            "answers": question.title,
            "parameters": ", ".join(
                f"{p.name}={'|'.join(p.choices) or p.default}" if p.default is not None else p.name
                for p in question.parameters
            ),
        }
        for question in catalog.questions.values()
    ]


def _emit_arrow(rows: pa.Table, format_: str, output: Path | None) -> None:
    from lake_platform.lake import duck

    with TemporaryDirectory() as scratch, duck.connect(Path(scratch)) as connection:
        emit(connection.from_arrow(rows), format_, output)


COMMANDS = [query, ask, status]
