"""The record of each erasure, in `_erasures/<id>.json`. It knows rows by salted hashes alone."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import LakeError
from lake_platform.lake.ids import time_of
from lake_platform.lake.sqltext import identifier, literal, literals
from lake_platform.lake.store import Store

FOLDER = "_erasures"
_SHORT = re.compile(r".{,2}|[-.\d]{,5}")
REMAINDER_END = b"ARROW1"
"""Ends a file of bronze that has been rewritten without some rows, and so has another size."""


class Rule(msgspec.Struct, frozen=True):
    """The rows whose values in some columns have one of these hashes."""

    columns: Mapping[str, Sequence[str]]
    """By asset: the source's own, and what they are called in each history that has them."""
    hashes: Sequence[str]


class Erasure(msgspec.Struct, frozen=True):
    id: str
    source: str
    """Its asset."""
    salt: str
    rules: Sequence[Rule]
    receipt: Sequence[str]
    tidied: Mapping[str, tuple[bool, bool]] = {}
    """The `fold` and `upper` of the source's columns, under which the hashes were taken."""

    def hash_sql(self, columns: Sequence[Column]) -> str:
        cells = (f"coalesce({_as_text(column)}, chr(30))" for column in columns)
        return f"sha256({literal(self.salt)} || {' || chr(31) || '.join(cells)})"

    def is_among(self, words: Iterable[str]) -> bool:
        """For text that cannot be split into columns, where a short number could be anything."""
        hashes = {h for rule in self.rules[:1] for h in rule.hashes}
        telling = (word for word in words if not _SHORT.fullmatch(word))
        salted = (hashlib.sha256((self.salt + word).encode()).hexdigest() for word in telling)
        return not hashes.isdisjoint(salted)


def _as_text(column: Column) -> str:
    """The same after a retype: 2.00 is 2, and midnight is its day."""
    text = f"cast({identifier(column.name)} as varchar)"
    if column.type.is_number or column.type.is_time:
        return f"regexp_replace({text}, '([.][0-9]*[1-9])0+$|[.]0+$| 00:00:00$', '\\1')"
    return text


def erasures(store: Store) -> list[Erasure]:
    paths = [entry.path for entry in store.files(FOLDER) if entry.path.endswith(".json")]
    return [msgspec.json.decode(c or b"", type=Erasure) for c in store.read_records(paths)]


def record(store: Store, erasure: Erasure) -> None:
    store.write(f"{FOLDER}/{erasure.id}.json", msgspec.json.encode(erasure))


def is_remainder(store: Store, path: str, size: int) -> bool:
    if size < len(REMAINDER_END):
        return False
    with store.open(path) as stream:
        stream.seek(size - len(REMAINDER_END))
        return bool(stream.read(len(REMAINDER_END)) == REMAINDER_END)


def erased_sql(known: Sequence[Erasure], asset: str, columns: Sequence[Column]) -> str:
    """The condition that a source's or a history's erased rows meet."""
    now = {c.was: c for c in columns if c.was} | {c.name: c for c in columns}
    conditions = []
    for erasure in known:
        is_source = asset == erasure.source
        for rule in (rule for rule in erasure.rules if asset in rule.columns):
            names = rule.columns[asset]
            for name in names if is_source else ():
                if name not in now or (now[name].fold, now[name].upper) != erasure.tidied[name]:
                    raise LakeError(
                        f"Rows of {asset} were erased by its column {name}, and would come back. "
                        "Keep it in the source with the same `fold` and `upper`, and give a new "
                        "name a `was`."
                    )
            if set(names) <= set(now):
                value = erasure.hash_sql([now[name] for name in names])
                then = f"valid_from < timestamp '{time_of(erasure.id):%Y-%m-%d %H:%M:%S.%f}'"
                conditions.append(
                    f"{value} in ({literals(rule.hashes)})" + f" and {then}" * (not is_source)
                )
    return " or ".join(conditions)
