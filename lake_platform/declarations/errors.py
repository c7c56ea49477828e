"""Expected failures. Each message names the cause and, where there is one, the remedy."""


class LakeError(Exception):
    """A failure that trying again will not mend."""

    is_remote = False
    """Set once it is known to be about files that came from a remote."""


class UsageError(LakeError):
    """A wrong command line, setting or declaration."""


class BadInputError(LakeError):
    """The delivered files cannot be loaded, so they must not stay current."""


class DamagedError(LakeError):
    """Something else has changed a table's files, so that it cannot be read."""


class NoInputError(LakeError):
    """A step has nothing to work on yet. It waits, which is no failure."""


class NotPublishedError(NoInputError):
    """The publisher does not have this period."""


class TransientError(LakeError):
    """A fault of the network, a server or the disk, which may be gone on the next try."""


class ConflictError(TransientError):
    """Another run published different input first."""
