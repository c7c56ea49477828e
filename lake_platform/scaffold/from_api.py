"""Proposes a source for an API or a file at a URL. Its paging is found by trying each way."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from dlt.sources.helpers.rest_client.detector import find_response_page_data

from lake_platform.connectors.api import Api
from lake_platform.connectors.documents import field_of
from lake_platform.connectors.pages import (
    MORE,
    TOTAL,
    body_of,
    facts_of,
    pages,
    path_of,
    records_at,
    sign_of_more,
)
from lake_platform.connectors.paging import Paging
from lake_platform.connectors.server import Description
from lake_platform.declarations.errors import BadInputError, LakeError, TransientError
from lake_platform.declarations.server_url import without_secrets
from lake_platform.scaffold.from_database import pair_of
from lake_platform.scaffold.from_file import from_sample
from lake_platform.scaffold.writing import Scaffold, code
from lake_platform.settings import Settings
from lake_platform.sources.http import Http, PageTooLargeError
from lake_platform.sources.inbox import is_input

_SAMPLE_PAGES = 20
_FILE = r".*\.(csv|tsv|txt|parquet|xls\w?|ods|zip|gz|bz2|zst|jsonl|ndjson|bson|sas7bdat)"
_CURSORS = (
    "cursor",
    "after",
    "page_token",
    "pageToken",
    "starting_after",
    "start_cursor",
    "offset",
    "start",
    "next",
)
_DAY = r"[1-9]\d{3}-\d\d-\d\d"
_TIME = rf"{_DAY}[T ]\d\d:\d\d(:\d\d(\.\d{{1,6}}0*)?)?(Z|[-+]\d\d:?\d\d)?"


def from_api(settings: Settings, name: str, header: str) -> Scaffold:
    http, url = Api(name, header).open(settings)
    statement = f'api = Api("{name}"{f", header={code(header)}" * bool(header)})'
    file_name = unquote(urlsplit(url).path).rpartition("/")[2]
    body = None
    if not re.fullmatch(_FILE, file_name.lower()):
        with suppress(BadInputError, PageTooLargeError):
            body = body_of(response := http.page(url), url)
    if body is None:
        file_name = file_name if file_name and is_input(file_name) else name
        with TemporaryDirectory() as folder:
            http.download(url, file := Path(folder, "file"))
            made = from_sample(name, file, file_name, f"remote=api.file({code(file_name)})")
        return replace(made, connection=statement)

    at = path_of(find_response_page_data(body)[0])
    first = records_at(body, at, without_secrets(url))
    paging = Paging.link() if "next" in response.links else _paging(http, url, at, body, first)
    records = [r for page in islice(pages(http, url, at, paging, {}), _SAMPLE_PAGES) for r in page]
    if not records or not all(isinstance(record, dict) for record in records):
        raise BadInputError(f"{without_secrets(url)} gives no records to propose columns from.")
    remote = f"remote=api.records(at={code(at)}, paging={_paging_code(paging)})"
    about = f"The records of {name}."
    notes = [
        f"The types are proposed from {len(records):,} records.",
        f"It is read with {_paging_code(paging)}. Check that against the API's manual.",
    ]
    return Scaffold(about, [pair_of(name, about, _described(records), remote)], notes, statement)


def _paging(http: Http, url: str, at: str, body: Any, first: Sequence[Any]) -> Paging:
    """The first way that leads from these records to others. Without one, all fit on a page."""
    about = facts_of(body)
    ways, ending = list(_ways(url, at, about, first)), []
    for paging in ways:
        try:
            found = list(islice(pages(http, url, at, paging, {}), 2))
        except TransientError:
            raise
        except LakeError:
            continue
        if found[0] != first:
            continue
        # A parameter that is taken for another kind shifts the records by one.
        if found[1:] and (found[1] or paging.path) and not any(r in first for r in found[1][:1]):
            return paging
        # All fit on one page. A way counts if the answer has its field, or an empty page follows.
        is_named = paging.path or paging.parameter in {path.rpartition(".")[2] for path in about}
        ending += [paging] * bool(not any(found[1:]) and (is_named or found[1:] or paging.last))
    if not ending and (sign := sign_of_more(body, len(first), Paging.link())):
        raise LakeError(
            f"{without_secrets(url)} has more records than it gave ({sign}), and no usual way of "
            "paging works. Declare it by hand, as docs/databases.md shows."
        )
    return next(iter(ending), Paging.link())


def _ways(url: str, at: str, about: dict[str, Any], first: Sequence[Any]) -> Iterator[Paging]:
    more = _named(about, MORE, bool)
    total = _named(about, TOTAL, int)
    last = _named(about, "(?i)(total|num)_?pages|last_?page|page_?count|pages", int)
    is_last = more and not about[more]
    for path, value in about.items():
        word = path.rpartition(".")[2]
        is_cursor = bool(re.search(r"(?i)cursor|token|after|continuation", word))
        is_cursor = is_cursor or (word == "offset" and isinstance(value, str))
        if isinstance(value, bool) or re.search(r"(?i)prev|before|start", path):
            continue
        if not is_cursor and not re.search(r"(?i)(^|[.'])next", path):
            continue
        if re.match(r"https?://|/|\?", str(value)) or not (value or is_cursor or "page" in word):
            yield Paging.next_url(path)
            continue
        bare = re.sub(r"(?i)^(next|end)_?(?=.)", "", word)
        for parameter in dict.fromkeys([bare[0].lower() + bare[1:], word, *_CURSORS]):
            yield Paging.cursor(path, parameter, more=more)
            if is_last or not value:
                break
    given = parse_qs(urlsplit(url).query)
    for parameter in ("page", "page_number", "pageNumber"):
        for number in (1, 0) if parameter in {"page", *given, *about} else ():
            yield Paging.page(parameter, first=number, total=total, last=last, more=more)
    for parameter in ("offset", "skip", "start", "startAt", "$skip", "$offset"):
        yield Paging.offset(parameter, total=total, more=more)
    if more and first and "id" in first[-1]:
        yield Paging.cursor(f"{at}[-1].id", "starting_after", more=more)


def _named(about: dict[str, Any], pattern: str, kind: type) -> str | None:
    named = (path for path in about if re.fullmatch(pattern, path.rpartition(".")[2]))
    return next((path for path in named if type(about[path]) is kind), None)


def _paging_code(paging: Paging) -> str:
    arguments = list(map(code, filter(None, [paging.path, paging.parameter])))
    arguments += ["first=0"] * (paging.style == "page" and not paging.first)
    for option in ("total", "last", "more"):
        arguments += [f"{option}={code(path)}"] if (path := getattr(paging, option)) else []
    return f"Paging.{paging.style}({', '.join(arguments)})"


def _described(records: Sequence[dict[str, Any]]) -> Description:
    kinds = defaultdict(set)
    for record in records:
        for name, value in record.items():
            kinds[name].add(_kind_of(value))
    ids = {str(record["id"]) for record in records if record.get("id") is not None}
    fields = [field_of(name, own) for name, own in kinds.items()]
    return Description(fields, ["id"] * (len(ids) == len(records)), of_documents=True)


def _kind_of(value: Any) -> str:
    if isinstance(value, str):
        if re.fullmatch(_DAY, value):
            return "day"
        return "date" if re.fullmatch(_TIME, value) else "string"
    if type(value) is int:
        return "int" if abs(value) < 2**53 else "long" if abs(value) < 2**63 else "decimal"
    if isinstance(value, Decimal):
        return "double" if Decimal(repr(float(value))) == value else "decimal"
    return {bool: "bool", float: "double", dict: "object", list: "array"}.get(type(value), "null")
