"""The record of each erasure, in `_erasures/<id>.json`. It knows rows by salted hashes alone."""

import hashlib
from collections.abc import Mapping, Sequence

import msgspec

from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import LakeError
from lake_platform.lake.sqltext import identifier, literal, literals
from lake_platform.lake.store import Store

FOLDER = "_erasures"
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

    def hash_sql(self, names: Sequence[str]) -> str:
        cells = (f"coalesce(cast({identifier(name)} as varchar), chr(30))" for name in names)
        return f"sha256({literal(self.salt)} || {' || chr(31) || '.join(cells)})"

    def is_among(self, words: Sequence[str]) -> bool:
        """For text that cannot be split into columns."""
        hashes = {h for rule in self.rules[:1] for h in rule.hashes}
        salted = (hashlib.sha256((self.salt + word).encode()).hexdigest() for word in words)
        return not hashes.isdisjoint(salted)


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
    now = {c.was: c.name for c in columns if c.was} | {c.name: c.name for c in columns}
    conditions = []
    for erasure in known:
        for rule in (rule for rule in erasure.rules if asset in rule.columns):
            if lacking := [name for name in rule.columns[asset] if name not in now]:
                if asset != erasure.source:
                    continue
                raise LakeError(
                    f"Rows of {asset} were erased by its column {lacking[0]}, and would come back "
                    "without it. Keep it in the source, or give its new name a `was`."
                )
            value = erasure.hash_sql([now[name] for name in rule.columns[asset]])
            conditions.append(f"{value} in ({literals(rule.hashes)})")
    return " or ".join(conditions)
