"""The domains that are switched on, looked up by name."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from lake_platform.declarations.domain import Domain
from lake_platform.declarations.errors import LakeError, UsageError
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table


class Catalog:
    def __init__(
        self,
        domains: Sequence[Domain],
        broken: Mapping[str, UsageError] | None = None,
        off: Collection[str] = (),
    ) -> None:
        self.broken: dict[str, LakeError] = dict(broken or {})
        """Domains that could not be loaded, and why."""
        self.unseen = {*self.broken, *off}
        """Domains that exist, and of which nothing is known."""
        self.domains = {domain.name: domain for domain in domains}
        sources = [source for domain in domains for source in domain.sources]
        tables = [table for domain in domains for table in domain.tables]
        questions = [question for domain in domains for question in domain.questions]

        self.sources = {source.asset: source for source in sources}
        self.tables = {table.name: table for table in tables}
        self.served = {table.serve.asset: table for table in tables if table.serve}
        self.assets: dict[str, Source | Table] = {**self.sources, **self.tables, **self.served}
        self.questions = {question.name: question for question in questions}
        # What `lake query` calls each table: its own name, and the one it is served under.
        self.queryable = self.tables | {t.serve.name: t for t in tables if t.serve}

        names = Counter(["ledger", *(source.asset for source in sources)])
        for table in tables:
            names.update({table.name, table.serve.name if table.serve else table.name})
        names.update(f"the domain {domain.name}" for domain in domains)
        names.update(f"the question {question.name}" for question in questions)
        if clashes := [name for name, count in names.items() if count > 1]:
            owners = {
                item.domain: None
                for name, item in (*self.assets.items(), *((t.name, t) for t in tables))
                if name.rpartition("/")[2] in clashes
            } | {t.domain: None for t in tables if t.serve and t.serve.name in clashes}
            where = f" Look in the __init__.py of {' and '.join(owners)}." if owners else ""
            raise UsageError(
                f"Declared more than once: {', '.join(clashes)}. Rename one of each.{where}"
            )

    def not_found(self, message: str) -> str:
        """A domain that cannot be loaded comes first, since the name that is missed may be its."""
        if not self.broken:
            return message
        causes = (f"The domain {name} cannot be loaded: {why}" for name, why in self.broken.items())
        return "\n".join([*causes, "What it declares is unknown until that is mended.", message])
