"""Refuses SQL that would change a database."""

from lake_platform.declarations.errors import LakeError
from lake_platform.serving.ddl import Dialect

_OPENINGS = {"select", "with", "values", "table", "(", "explain", "show"}


def require_one_query(sql: str, dialect: Dialect) -> None:
    """A second statement could commit, and UNLOAD writes even in a read-only transaction."""
    from sqlglot import TokenError, TokenType, tokenize

    try:
        tokens = tokenize(sql, dialect.name)
    except TokenError as error:
        raise LakeError(f"The query has an unclosed quote or comment: {error}") from error
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        tokens.pop()
    kinds = {token.token_type for token in tokens}
    if not tokens or TokenType.SEMICOLON in kinds:
        raise LakeError("Queries are read-only, and take exactly one statement.")
    writes = not dialect.reads_only and kinds & {TokenType.INTO, TokenType.UPDATE, TokenType.DELETE}
    if writes or tokens[0].text.lower() not in _OPENINGS:
        raise LakeError("Queries are read-only: tables change through `lake run` alone.")
