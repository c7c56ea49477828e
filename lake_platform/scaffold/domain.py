"""Writes a domain of the user's own from a sample file, and puts that file in the inbox."""

import filecmp
import json
import shutil
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import lake_platform
from lake_platform.declarations.columns import TEXT, Column, DataType
from lake_platform.declarations.errors import BadInputError, UsageError
from lake_platform.declarations.partitions import WHOLE
from lake_platform.declarations.source import Source
from lake_platform.domains import load_catalog
from lake_platform.lake import duck
from lake_platform.lake.sqltext import identifiers
from lake_platform.readers.documents import RECORDS
from lake_platform.readers.files import InputFile
from lake_platform.readers.landing import land
from lake_platform.readers.reading import Findings, Reading
from lake_platform.scaffold.names import column_names, require_free_name
from lake_platform.scaffold.types import Proposal, propose
from lake_platform.settings import Settings
from lake_platform.sources.inbox import is_input

_DECLARATION = '''\
"""Proposed by `lake new`. Review the types, then add descriptions, a key and checks."""

from lake_platform import {imports}

about = "The {name} files."
columns = [
{columns}
]
source = Source(name="{name}", description=about, columns=columns{encoding})
table = Table(
    name="{name}", layer=Layer.SILVER, description=about, columns=columns, serve=Warehouse("{name}")
)
domain = Domain(name="{name}", description=about, sources=[source], tables=[table])
'''


@dataclass(frozen=True)
class Scaffold:
    folder: Path
    proposal: Proposal
    notes: Sequence[str]


def scaffold(settings: Settings, name: str, file: Path) -> Scaffold:
    """Nothing is written until the sample has been read with the proposed types."""
    if settings.demo:
        raise UsageError("The demo lake has the built-in domains alone. Leave out --demo.")
    folder = settings.domains_dir / name
    with TemporaryDirectory() as scratch, duck.connect(Path(scratch)) as connection:
        listed = "select keyword_name from duckdb_keywords() where keyword_category in "
        words = connection.execute(f"{listed} ('reserved', 'type_function')").fetchall()
        keywords = {word for (word,) in words}
        # A domain that is off today may be on tomorrow.
        everything = load_catalog(replace(settings, domains=None))
        if name.isidentifier() and folder.exists():
            raise UsageError(f"{folder} exists already. Edit it, or choose another name.")
        require_free_name(name, everything, keywords)

        # Under the name it will have in the inbox, since the readers also go by the suffix.
        sample = InputFile(file.name if is_input(file.name) else "sample", file, Path(scratch))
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

    notes = [f"Passed over: {thing}." for thing in found.left_out]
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
    if quoted := [column.name for column in columns if column.name in keywords]:
        notes.append(f"In SQL, write these keywords in double quotes: {identifiers(quoted)}.")
    notes.append(_deliver(settings, name, file, sample.name))
    if settings.domains and name not in settings.domains.replace(",", " ").split():
        notes.append(f"Add {name} to LAKE_DOMAINS to switch it on.")
    folder.mkdir(parents=True)
    (folder / f"{name}.sql").write_text(_select(name, columns), encoding="utf-8")
    (folder / "__init__.py").write_text(_declaration(name, proposal, encoding), encoding="utf-8")
    return Scaffold(folder, proposal, notes)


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


def _select(name: str, columns: Sequence[Column]) -> str:
    listed = textwrap.fill(
        f"select {identifiers(column.name for column in columns)}", 120, subsequent_indent="    "
    )
    return f"{listed}\nfrom raw_{name}\n"


def _declaration(name: str, proposal: Proposal, encoding: str | None) -> str:
    columns = [proposed.column for proposed in proposal.columns]
    lines = [
        f'    Column("{column.name}", {_type_code(column.type)}, nullable=True'
        + (f", aliases={_code(column.aliases)}" if column.aliases else "")
        + (', absent="in_documents"' if column.absent != "never" else "")
        + (f', format="{column.format}"' if column.format else "")
        + (f', decimal_mark="{column.decimal_mark}"' if column.decimal_mark else "")
        + (f", missing_text={_code(column.missing_text)}" if column.missing_text else "")
        + "),"
        for column in columns
    ]
    types = {_type_code(column.type).partition("(")[0] for column in columns}
    used = types | {"Column", "Domain", "Layer", "Source", "Table", "Warehouse"}
    return _DECLARATION.format(
        name=name,
        imports=", ".join(public for public in lake_platform.__all__ if public in used),
        columns="\n".join(lines),
        encoding=f', encoding="{encoding}"' if encoding else "",
    )


def _type_code(type_: DataType) -> str:
    names = (name for name in lake_platform.__all__ if getattr(lake_platform, name) == type_)
    sized = f"text({type_.max_bytes})" if type_.max_bytes else type_.sql.replace(",", ", ")
    return next(names, sized)


def _code(texts: Sequence[str]) -> str:
    """Python for a list of any texts. What cannot be seen is written as an escape."""
    quoted = (json.dumps(t, ensure_ascii=False) if t.isprintable() else repr(t) for t in texts)
    return f"[{', '.join(quoted)}]"
