"""The record of each erasure, in `_erasures/<id>.json`. It knows rows by salted hashes alone."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import msgspec
from msgspec import structs

from lake_platform.declarations.columns import Column
from lake_platform.declarations.errors import LakeError
from lake_platform.lake.sqltext import identifier, literal, literals, plain_text
from lake_platform.lake.store import Store

_FOLDER = "_erasures"
_MOST_WORDS = 12
# In text without columns, these could be anything.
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
    domain: str
    beside: Sequence[str]
    """The other sources of that time. Only a later one can be this one under a new name."""
    salt: str
    tidied: Mapping[str, tuple[bool, bool]]
    """The `fold` and `upper` of the source's columns, under which the hashes were taken."""
    former_readers: Sequence[str]
    """Tables with a load that was made from the source, which their code no longer reads."""
    rules: Sequence[Rule] = ()
    """The first is by the condition's columns."""
    phrases: Mapping[int, Sequence[str]] = {}
    """Hashes of the condition's values, by their number of words, for text that has no columns."""
    found_in: Sequence[str] = ()
    """What had the rows: a file's SHA-256, or the origin of a replica."""
    receipt: Sequence[str] = ()

    def hash_sql(self, columns: Sequence[Column]) -> str:
        cells = (f"coalesce({_as_text(column)}, chr(30))" for column in columns)
        return f"sha256({literal(self.salt)} || {' || chr(31) || '.join(cells)})"

    def with_phrases(self, values: Iterable[str]) -> Self:
        phrases = defaultdict(set)
        for words in map(_words, values):
            if len(words) <= _MOST_WORDS and not _SHORT.fullmatch(" ".join(words)):
                phrases[len(words)].add(self._hash(words))
        return structs.replace(self, phrases={n: sorted(v) for n, v in phrases.items()})

    def is_in(self, text: str) -> bool:
        words = _words(text)
        for count, hashes in self.phrases.items():
            runs = set(zip(*(words[start:] for start in range(count)), strict=False))
            if not set(hashes).isdisjoint(map(self._hash, runs)):
                return True
        return False

    def moved_to(self, asset: str) -> Self:
        own = (rule for rule in self.rules if self.source in rule.columns)
        rules = [Rule({asset: rule.columns[self.source]}, rule.hashes) for rule in own]
        return structs.replace(self, source=asset, rules=rules)

    def _hash(self, words: Sequence[str]) -> str:
        return hashlib.sha256(" ".join([self.salt, *words]).encode()).hexdigest()


class Erasures:
    """Those in a lake, and the marks of what has been done there or in a home. Listed once."""

    def __init__(self, store: Store) -> None:
        self._store, self._paths = store, {entry.path for entry in store.files(_FOLDER)}
        records = store.read_records(sorted(p for p in self._paths if p.endswith(".json")))
        self.all = [msgspec.json.decode(content or b"", type=Erasure) for content in records]

    def record(self, erasure: Erasure) -> None:
        self._write(f"{_FOLDER}/{erasure.id}.json", msgspec.json.encode(erasure))
        self.all.append(erasure)

    def mark(self, erasure: Erasure, what: str = "done") -> None:
        self._write(f"{_FOLDER}/{erasure.id}.{what}", what.encode())

    def has_mark(self, erasure: Erasure, what: str = "done") -> bool:
        return f"{_FOLDER}/{erasure.id}.{what}" in self._paths

    @property
    def under_way(self) -> list[Erasure]:
        return [each for each in self.all if not self.has_mark(each)]

    def _write(self, path: str, content: bytes) -> None:
        self._store.write(path, content)
        self._paths.add(path)
        self._store.announce()


def _words(text: str) -> list[str]:
    """An address is one, so that ann@example.org is not found in jo.ann@example.org."""
    return re.findall(r"\w+(?:[-+.@]+\w+)*", text.casefold())


def _as_text(column: Column) -> str:
    """The same after a retype."""
    name, type_ = identifier(column.name), column.type
    return plain_text(name) if type_.is_number or type_.is_time else f"cast({name} as varchar)"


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
        for rule in (rule for rule in erasure.rules if asset in rule.columns and rule.hashes):
            names = rule.columns[asset]
            for name in names if asset == erasure.source else ():
                if name not in now or (now[name].fold, now[name].upper) != erasure.tidied[name]:
                    raise LakeError(
                        f"Rows of {asset} were erased by its column {name}, and would come back. "
                        "Keep it in the source with the same `fold` and `upper`, and give a new "
                        "name a `was`."
                    )
            if set(names) <= set(now):
                value = erasure.hash_sql([now[name] for name in names])
                conditions.append(f"{value} in ({literals(rule.hashes)})")
    return " or ".join(conditions) or "false"
