"""Reads an API page by page, with dlt's paginators. Any doubt that all have come is a failure."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import count
from typing import Any
from urllib.parse import parse_qs

from dlt.common.jsonpath import find_values
from dlt.sources.helpers.rest_client import paginators
from requests import Request, Response

from lake_platform.connectors.paging import Paging
from lake_platform.declarations.errors import BadInputError, LakeError
from lake_platform.declarations.server_url import without_secrets
from lake_platform.readers import documents
from lake_platform.sources.http import Http

_MOST_EMPTY_PAGES = 1000
MORE = r"(?i)has_?(more|next(_?page)?)|more"
TOTAL = r"(?i)total(_?(count|items|results|records|size))?"


def pages(
    http: Http, url: str, at: str, paging: Paging, parameters: Mapping[str, str]
) -> Iterator[list[Any]]:
    base, _, query = url.partition("?")
    request = Request("GET", base, params={**parse_qs(query, keep_blank_values=True), **parameters})
    paginator, asked, answered, read, empty = _paginator(paging), set(), set(), 0, 0
    paginator.init_request(request)
    for number in count(1):
        address, where = request.prepare().url or "", f"Page {number:,} of {without_secrets(url)}"
        if address in asked or empty > _MOST_EMPTY_PAGES:
            raise LakeError(f"{where} would repeat an earlier one. Check the declared paging.")
        asked.add(address)
        response = http.page(address)
        body = body_of(response, where)
        records = records_at(body, at, where)
        content = hashlib.sha256(repr(records).encode()).digest()
        if records and content in answered:
            raise LakeError(f"{where} repeats an earlier one. Check the declared paging.")
        answered.add(content)
        yield records
        read, empty = read + len(records), 0 if records else empty + 1
        if isinstance(paginator, paginators.OffsetPaginator):
            paginator.value_step = len(records)
        try:
            paginator.update_state(response, records)
        except ValueError:
            # Its text quotes the whole answer.
            raise BadInputError(f"{where} lacks {paging.more or paging.last}.") from None
        total = value_at(body, paging.total)
        # Some end with "" in place of null.
        is_last = not paginator.has_next_page or value_at(body, paging.path) == ""
        if is_last or (isinstance(total, int) and read >= total):
            if isinstance(total, int) and read < total:
                raise LakeError(f"{where} is the last, with {read:,} of {total:,} records.")
            sign = "Link" if "next" in response.links else sign_of_more(body, read, paging)
            if sign:
                raise LakeError(
                    f"{where} says that more follow ({sign}). Check the declared paging."
                )
            return
        paginator.update_request(request)


def facts_of(body: Any) -> dict[str, Any]:
    """What an answer says beside its records, by path."""
    found = ((keys, documents.value_at(body, keys)) for keys in documents.fields_of(body))
    return {path_of(keys): value for keys, value in found if not isinstance(value, dict | list)}


def path_of(keys: Sequence[str]) -> str:
    return ".".join(key if re.fullmatch(r"\$|[A-Za-z_]\w*", key) else repr(key) for key in keys)


def sign_of_more(body: Any, read: int, paging: Paging) -> str | None:
    """The path of whatever says so. An API that fitted on one page may have outgrown it."""
    for path, value in facts_of(body).items():
        word = path.rpartition(".")[2]
        if isinstance(value, bool):
            says: object = re.fullmatch(MORE if value else r"(?i)is_?last|last_?page|done", word)
        elif paging.style != "link":
            continue
        elif isinstance(value, int) and re.fullmatch(TOTAL, word):
            says = value > read or None
        else:
            is_token = isinstance(value, str) and re.search(r"(?i)^offset$|continuation", word)
            says = value and (is_token or re.search(r"(?i)(^|[.'])next", path))
        if says:
            return path
    return None


def body_of(response: Response, where: str) -> Any:
    """Numbers keep all their digits."""
    try:
        return json.loads(response.content, parse_float=Decimal)
    except (ValueError, RecursionError):
        kind = response.headers.get("Content-Type", "no stated type")
        raise BadInputError(f"{where} is not valid JSON ({kind}).") from None


def records_at(body: Any, at: str, where: str) -> list[Any]:
    found = find_values(at, body)
    if len(found) != 1 or not isinstance(found[0], list | None):
        has = f" It has: {', '.join(body)[:200]}." if isinstance(body, dict) else ""
        has += f" Its error: {str(body['error'])[:200]}" if has and "error" in body else ""
        raise BadInputError(f"{where} has no list of records at {at}.{has}")
    return found[0] or []


def value_at(body: Any, path: str | None) -> Any:
    return next(iter(find_values(path, body)), None) if path else None


def _paginator(paging: Paging) -> paginators.BasePaginator:
    path, parameter = paging.path or "", paging.parameter
    if paging.style == "link":
        return paginators.HeaderLinkPaginator()
    if paging.style == "next_url":
        return paginators.JSONLinkPaginator(path)
    if paging.style == "cursor":
        return paginators.JSONResponseCursorPaginator(path, parameter, has_more_path=paging.more)
    if paging.style == "offset":
        return _Offsets(1, offset_param=parameter, total_path=None, has_more_path=paging.more)
    return paginators.PageNumberPaginator(
        paging.first,
        page_param=parameter,
        total_path=paging.last,
        stop_after_empty_page=not (paging.last or paging.more),
        has_more_path=paging.more,
    )


class _Offsets(paginators.OffsetPaginator):
    def _update_request_limit(self, request: Request) -> None:
        """The size of a page is the URL's, or the server's own."""
