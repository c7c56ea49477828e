"""Bounds on input, set well above real data. Past one, a load is refused at once."""

from lake_platform.declarations.errors import BadInputError

MAX_FILE_BYTES = 50 * 2**30
MAX_EXPANSION = 500
# Small files of repeated values can honestly pack tighter than MAX_EXPANSION.
EXPANSION_ALLOWANCE_BYTES = 64 * 2**20
MAX_ARCHIVE_MEMBERS = 10_000
MAX_LINE_BYTES = 4 * 2**20
MAX_JSON_DOCUMENT_BYTES = 16 * 2**20
MAX_PAGE_BYTES = 64 * 2**20
MAX_JSON_DEPTH = 200
MAX_EMPTY_CELLS = 20_000_000


def check_file_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise BadInputError(
            f"{name} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB. Split it into parts."
        )
