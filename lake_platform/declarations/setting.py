"""A setting of one domain's own."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from lake_platform.declarations.errors import UsageError


@dataclass(frozen=True)
class Setting:
    """`settings[this]` is the text of `LAKE_<NAME>`, from the environment or `.env`."""

    name: str
    description: str
    default: str = ""
    _: KW_ONLY
    choices: Sequence[str] = ()
    pattern: str = ""

    @property
    def variable(self) -> str:
        return f"LAKE_{self.name.upper()}"

    def parse(self, text: str | None) -> str:
        """No message repeats the text, which may hold a password."""
        if text and self.choices and text not in self.choices:
            raise UsageError(f"{self.variable}: must be {' or '.join(self.choices)}")
        if text and self.pattern and not re.fullmatch(self.pattern, text):
            raise UsageError(f"{self.variable}: must match {self.pattern}")
        return text or self.default
