"""Proposes a source from a sample file, and puts that file in the inbox."""

import filecmp
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from lake_platform.declarations.columns import TEXT, Column
from lake_platform.declarations.errors import BadInputError, UsageError
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.source import Source
from lake_platform.lake import duck
from lake_platform.readers.documents import RECORDS
from lake_platform.readers.files import InputFile
from lake_platform.readers.landing import land
from lake_platform.readers.reading import Findings, Reading
from lake_platform.scaffold.names import column_names
from lake_platform.scaffold.types import propose
from lake_platform.scaffold.writing import Pair, Scaffold
from lake_platform.settings import Settings
from lake_platform.sources.inbox import is_input

_MEMORY_MB = 500


def from_file(settings: Settings, name: str, file: Path) -> Scaffold:
    if not file.is_file():
        # It is not repeated, since it may hold a password.
        raise UsageError("That is no file, nor a URL such as postgresql://user@host/database.")
    with file.open("rb") as stream:
        if stream.read(15) == b"SQLite format 3":
            raise UsageError(f"{file} is a database. Give it as sqlite:///{file}.")
    # Under the name it will have in the inbox, since the readers also go by the suffix.
    file_name = file.name if is_input(file.name) else "sample"
    made = from_sample(name, file, file_name)
    made.notes.append(_deliver(settings, name, file, file_name))
    return made


def from_sample(name: str, file: Path, file_name: str, *options: str) -> Scaffold:
    with (
        TemporaryDirectory() as scratch,
        duck.connect(Path(scratch), memory_mb=_MEMORY_MB) as connection,
    ):
        sample = InputFile(file_name, file, Path(scratch))
        source = Source(name=name, description="", columns=[])
        reading = Reading(source, WHOLE, connection, Path(scratch))
        found = _survey(sample, reading)
        headings = dict(sorted(found.undeclared.items(), key=lambda item: item[1].place))
        columns = [
            Column(
                column,
                TEXT,
                nullable=True,
                aliases=[heading] * (heading != column),
                absent="in_documents" if seen.in_documents else "never",
            )
            for (heading, seen), column in zip(
                headings.items(), column_names(list(headings)), strict=True
            )
        ]
        encoding = next(iter(found.encodings.values()), None)
        source = replace(source, columns=columns, encoding=encoding)
        stated = ["" if seen.in_documents else seen.stated for seen in headings.values()]
        proposal = propose(sample, replace(reading, source=source), stated)

    notes = [f"The types are proposed from {proposal.rows:,} rows."]
    notes += [f"Passed over: {thing}." for thing in found.left_out]
    if encoding:
        notes.append(
            f"The text seems to be in {encoding}, which is now declared. Check its accents."
        )
    if found.titles:
        notes.append(f"Taken as titles above the header: {'; '.join(found.titles)[:200]}")
    if proposal.unreadable:
        notes.append(f"Rows that will be rejected as unreadable: {proposal.unreadable:,}.")
    if proposal.has_totals:
        notes.append("A row seems to hold totals, which sums would count again. Reject it in SQL.")
    about, encoded = f"The {name} files.", [f'encoding="{encoding}"'] if encoding else []
    columns, remarks = [p.column for p in proposal.columns], [p.remark for p in proposal.columns]
    return Scaffold(about, [Pair(name, about, columns, remarks, [*options, *encoded])], notes)


def _survey(sample: InputFile, reading: Reading) -> Findings:
    """To a source that declares no columns, the readers name every one."""
    found = land([sample], reading).findings
    if not found.rows or not found.undeclared:
        raise BadInputError(f"{sample.name} is empty: it holds no records.")
    for heading, column in found.undeclared.items():
        if column.stated == RECORDS:
            raise BadInputError(
                f"{sample.name} is one object, with its records under {heading}. "
                "Save that array by itself, or as one object a line."
            )
    return found


def _deliver(settings: Settings, name: str, file: Path, file_name: str) -> str:
    if settings.inbox_location.startswith("s3://"):
        return f"Upload {file.name} to {settings.inbox_location.rstrip('/')}/{name}/."
    inbox = Path(settings.inbox_location).expanduser().resolve() / name
    target = inbox / file_name
    if not file.resolve().is_relative_to(inbox):
        if not target.exists():
            inbox.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, inbox / f".{file_name}").rename(target)
        elif not filecmp.cmp(file, target, shallow=False):
            raise UsageError(f"{target} exists already, with other content. Rename one of them.")
    return f"The sample is in {inbox}. Every file in there is loaded."
