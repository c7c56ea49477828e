"""Expected failures. Each message names the cause and, where there is one, the remedy."""

_LONGEST_QUOTATION = 600


class LakeError(Exception):
    """A failure that trying again will not mend."""


class UsageError(LakeError):
    """A wrong command line, setting or declaration."""


class BadInputError(LakeError):
    """A file cannot be read."""

    file: str | None = None
    """Its name in the source, once that is known."""


class MisfitError(BadInputError):
    """A file and its declaration disagree, and either may be at fault."""


class DamagedError(LakeError):
    """Something else has changed a table's files, so that it cannot be read."""


class EmptiedError(DamagedError):
    """A power cut left a table's records empty. A run rebuilds it."""


class NoInputError(LakeError):
    """A step has nothing to work on yet. It waits, which is no failure."""


class NotPublishedError(NoInputError):
    """The publisher does not have this period."""


class TransientError(LakeError):
    """A fault of the network, a server or the disk, which may be gone on the next try."""


class ConflictError(TransientError):
    """Another run published different input first."""


def shortened(text: str) -> str:
    """For a message. It ends after a whole line, or after a word where that would lose most."""
    if len(text) <= _LONGEST_QUOTATION:
        return text
    kept = text[:_LONGEST_QUOTATION]
    gap = "\n" if "\n" in kept[_LONGEST_QUOTATION // 2 :] else " "
    return f"{kept.rsplit(gap, 1)[0]} ..."
