"""Expected failures. Each message names the cause and, where there is one, the remedy."""


class LakeError(Exception):
    """A failure that trying again will not mend."""


class UsageError(LakeError):
    """A wrong command line, setting or declaration."""


class BadInputError(LakeError):
    """The delivered files cannot be loaded, so they must not stay current."""


class NotPublishedError(LakeError):
    """The publisher does not have this period."""


class TransientError(LakeError):
    """A fault of the network, a server or the disk, which may be gone on the next try."""


class ConflictError(TransientError):
    """Another run published different input first."""
