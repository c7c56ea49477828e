"""A sensor's cursor: what it has seen, and what it has tried."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Self

import msgspec

from lake_platform.build.deployment import Deployment
from lake_platform.build.journal import Step
from lake_platform.declarations.errors import LakeError

_ATTEMPTS = 3
_BACKOFF = 4


@dataclass
class Cursor:
    tried: dict[str, tuple[str, int, float]] = field(default_factory=dict)
    """By step: for which input, how often, and when last."""
    signs: dict[str, str] = field(default_factory=dict)
    """What each source looked like from the outside on the last tick."""

    @classmethod
    def decode(cls, text: str | None) -> Self:
        return msgspec.json.decode(text or "{}", type=cls)

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()

    def holds_back(self, deployment: Deployment, step: Step, token: str) -> bool:
        """The same input is tried again only after a transient fault, and not for ever."""
        if not (count := self._count(step, token)):
            return False
        failure = deployment.journal.open_failure(step)
        if failure and not failure.transient:
            return True
        if count >= _ATTEMPTS:
            if not failure:
                error = LakeError(f"Its run ended {count} times without a result. Was it killed?")
                deployment.journal.fail(step, error)
            return True
        pause = deployment.settings.sensor_seconds * _BACKOFF ** (count - 1)
        return bool(time.time() < self.tried[str(step)][2] + pause)

    def launch(self, step: Step, token: str) -> None:
        self.tried[str(step)] = (token, self._count(step, token) + 1, time.time())

    def keep_only(self, steps: Collection[Step]) -> None:
        self.tried = {key: self.tried[key] for key in map(str, steps) if key in self.tried}

    def _count(self, step: Step, token: str) -> int:
        tried_token, count, _ = self.tried.get(str(step), ("", 0, 0))
        return count if tried_token == token else 0
