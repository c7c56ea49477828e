"""What the site, which has no login, may say of a failure, a check or a reject.

A message can quote a row anywhere, so none is shown. It only selects a sentence written here,
which is filled with counts and with names that the declarations, the SQL or the files' list have.
"""

import re
from collections.abc import Collection, Iterable

from lake_platform.build.checks import checks_of
from lake_platform.build.journal import Failure
from lake_platform.build.recipe import Recipe
from lake_platform.build.source_feed import DUPLICATE
from lake_platform.lake.load import UNREADABLE, CheckResult

_SENTENCES = [
    (r"Binder Error|Catalog Error|Parser Error", "The SQL does not fit the tables that it reads."),
    (r"Conversion Error|CAST_INVALID", "The SQL met a value that it could not convert."),
    (r"Out of Range Error|Overflow", "The SQL met a value that is too large for its type."),
    (r"Invalid Input Error", "The SQL met a value that it does not accept."),
    (r"Out of Memory|MemoryError", "It ran out of memory."),
    (r"The disk is full", "The disk is full."),
    (r"is missing the column", "Columns are missing."),
    (r"is truncated|a truncated|is cut off", "The data is cut short or damaged."),
    (r"is empty", "It holds no records."),
    (
        r"is not valid (CSV|JSON)|is not CSV|not a readable",
        "It is not in a format that can be read.",
    ),
    (r"error page|is a page", "It is a web page, and not data."),
    (r"Save it as UTF-8", "Its text is not in the expected encoding."),
    (r"to have no header", "It has no header."),
    (r"is damaged|a damaged", "It is damaged."),
    (r"past the limit|than the limit", "It is larger than the platform allows."),
    (r"--allow-shrink", "Loading it could drop or double rows, so someone has to confirm that."),
    (r"Keep one|Remove one", "Two files or columns compete for one place."),
    (r"does not (say|name) its|is named (for|as)", "A file's name does not fit its period."),
    (r"LAKE_OFFLINE is set", "The platform is set to stay offline."),
    (r"failed the TLS handshake", "No secure connection to the server could be made."),
    (r"(?i)authentication failed|access denied|user and password", "The server refused the login."),
    (r"(?i)permission denied|let this login|must own", "The login lacks a permission."),
    (r"holds a lock|for a lock|is locked", "Another connection holds a lock."),
    (r"(?i)timed out|Gave up after|has not answered", "The server did not answer in time."),
    (r"(?i)be reached|connection refused|can't connect", "The server could not be reached."),
    (r"Check that it runs", "The server could not be reached."),
    (r"has no (table|collection)", "The server no longer has that table."),
    (r"was made by", "A table of that name belongs to someone else."),
    (r"is incompatible with", "The table there has other columns than are declared."),
    (r"Another run|Other runs", "Another run changed it at the same time."),
    (r"^(Postgres|Redshift) at .* failed: ", "The database refused the change."),
]
_PLACE = re.compile(r"(?:[^:\n]*/)?(\w+\.(?:sql|py)(?:, line \d+)?): (?:(\w+Error): )?")
_UNKNOWN_NAME = re.compile(r'(?:Binder|Catalog) Error: [\w ]+?(?:"(\w+)"|with name (\w+))')
_FOLDERS = re.compile(r"(?<![\w.])(?:\w+:/)?/[^\s:]*/(?=[^\s/])")
# The start of each built-in check's message, as far as it holds only counts and declared names.
_COUNTS = re.compile(
    r"(\w+ is NULL in [\d,]+ rows(; )?)+|[\d,]+ published rows become [\d,]+|no row is kept"
    r"|[\d,]+ of [\d,]+ rows are unreadable|[\d,]+ rows read(, [\d,]+ \w+)+|\w+ is not loaded yet"
    r"|[\d,]+ rows \([\d.]+%\) have a \w+ that is not in \w+"
)
_HEADING = re.compile(r"""the column (['"])((?:\\.|(?!\1).)*)\1""")
_PLAIN_HEADING = re.compile(r"(?!.*\d{5})[^\W\d][\w .,#()%/-]{0,80}|_\w+")
_BUILT_IN_REASONS = {
    UNREADABLE: "A required value is missing, or a value does not fit its column's type.",
    DUPLICATE: "It repeats an earlier row in every column.",
}
OTHER_REASONS = "other"


def cause_of(failure: Failure, recipe: Recipe | None, files: Iterable[str] = ()) -> str:
    """`files` are the names that the table's source is known to have."""
    if not failure.at:
        return without_folders(failure.message)
    if failed := [check for check in failure.checks if check.blocking and not check.passed]:
        return " ".join(_failed_check(check, recipe) for check in failed)
    named = sorted({name for name in files if name in failure.message})
    lacking = re.search(r"is missing the columns? (.*?)\.( |$)", failure.message)
    source = recipe.source if recipe else None
    words = re.findall(r"\w+", lacking[1]) if lacking else []
    columns = [column.name for column in source.columns if column.name in words] if source else []
    code = recipe.sql.text if recipe and recipe.sql else ""
    parts = [
        named and f"File: {', '.join(named[:5])}.",
        f"It lacks {', '.join(columns)}." if columns else sentence_for(failure.message, code),
        failure.transient and "It may pass at the next try.",
    ]
    return " ".join(part for part in parts if isinstance(part, str))


def sentence_for(message: str, code: str) -> str:
    """A name is repeated only if `code`, the SQL that ran, has it."""
    if status := re.search(r"://\S+ answered HTTP (\d{3})\b", message):
        return f"The server answered with the error {status[1]}."
    place, unknown = _PLACE.match(message), _UNKNOWN_NAME.search(message)
    name = unknown and (unknown[1] or unknown[2])
    if name and name in re.findall(r"\w+", code):
        sentence = f"The SQL uses {name} in a way that its tables do not allow."
    elif place and ".py" in place[1]:
        sentence = f"The Python code raised {place[2] or 'an error'}."
    else:
        known = (sentence for pattern, sentence in _SENTENCES if re.search(pattern, message))
        kind = re.match(r"\w+(Error|Exception)(?=: )", message)
        sentence = next(known, f"It ended with {kind[0] if kind else 'an error'}.")
    return f"{sentence} ({place[1]})" if place else sentence


def without_folders(message: str) -> str:
    """For a mistake in the code, which is found before any row is read."""
    return _FOLDERS.sub("", message)


def counts_in(result: CheckResult, recipe: Recipe | None) -> str:
    """Empty for a declared check, whose message is the SQL's own."""
    is_declared = not recipe or result.name in recipe.check_sql
    counts = None if is_declared else _COUNTS.match(result.message)
    return counts[0].removesuffix("; ") if counts else ""


def without_odd_headings(passed_over: str) -> str:
    """A document's keys are its headings. They may be addresses, and nested ones people's names."""

    def shown(found: re.Match[str]) -> str:
        outer, *nested = re.split(r"\.(?=\S)", found[2])
        if not _PLAIN_HEADING.fullmatch(outer) or "@" in found[2]:
            return "a column"
        return f"a field in {outer!r}" if nested else found[0]

    return "; ".join(dict.fromkeys(_HEADING.sub(shown, passed_over).split("; ")))


def explained_reasons(recipe: Recipe, reasons: Collection[str]) -> dict[str, str]:
    """Leaves out a reason that the transform does not spell out, since a row may be part of it."""
    meanings = _BUILT_IN_REASONS | dict(recipe.table.reject_reasons)
    code = recipe.sql.text if recipe.sql else ""
    if recipe.python:
        code = recipe.python.path.read_text("utf-8", "replace")
    return {
        reason: meanings.get(reason, f"A rule of {recipe.table.name} leaves it out.")
        for reason in reasons
        if reason in meanings or re.search(f"""['"]{re.escape(reason)}['"]""", code)
    }


def _failed_check(result: CheckResult, recipe: Recipe | None) -> str:
    rules = {check.name: check.description for check in checks_of(recipe)} if recipe else {}
    counts, rule = counts_in(result, recipe), rules.get(result.name)
    found = f": {counts}." if counts else "."
    return f"The check {result.name} failed{found}" + (f" It requires: {rule}" if rule else "")
