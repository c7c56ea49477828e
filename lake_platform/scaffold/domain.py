"""Writes a domain of the user's own, from a sample file, a database or an API."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dotenv import set_key

from lake_platform.declarations.errors import LakeError, UsageError
from lake_platform.declarations.remote import Connection
from lake_platform.domains import load_catalog
from lake_platform.lake.catalog import Catalog
from lake_platform.lake.sqltext import identifiers
from lake_platform.scaffold.from_file import from_file
from lake_platform.scaffold.names import require_free_name, sql_keywords
from lake_platform.scaffold.writing import Scaffold, write_domain
from lake_platform.settings import Settings, read_env_file


def scaffold(
    settings: Settings, name: str, given: str, tables: Sequence[str], header: str
) -> Scaffold:
    """Nothing is written until the sample or the server has been read."""
    if settings.demo:
        raise UsageError("The demo lake has the built-in domains alone. Leave out --demo.")
    folder = settings.domains_dir / name
    # A domain that is off today may be on tomorrow.
    everything = load_catalog(replace(settings, domains=None))
    if name.isidentifier() and folder.exists():
        raise UsageError(f"{folder} exists already. Edit it, or choose another name.")
    require_free_name(name, everything)
    is_url, is_web = "://" in given, given.startswith(("http://", "https://"))
    if (tables and (is_web or not is_url)) or (header and not is_web):
        raise UsageError("--table goes with a database's URL, and --header with an API's.")
    if is_url:
        made = _from_url(settings, everything, name, given, tables, header)
    else:
        made = from_file(settings, name, Path(given))
    names = (column.name for table in made.tables for column in table.columns)
    if quoted := sorted(set(names) & sql_keywords()):
        made.notes.append(f"In SQL, write these keywords in double quotes: {identifiers(quoted)}.")
    if settings.domains and name not in settings.domain_names:
        made.notes.append(f"Add {name} to LAKE_DOMAINS to switch it on.")
    write_domain(folder, made)
    if settings.env_file.exists() or settings.domains_dir.parent == settings.env_file.parent:
        made.notes.extend(_keep_out_of_git(settings.env_file.with_name(".gitignore")))
    return made


def _keep_out_of_git(file: Path) -> list[str]:
    """Passwords and data lie beside the declarations that get committed. Returns what to say."""
    before = file.read_bytes() if file.exists() else b""
    listed = {line.strip(b" /") for line in before.splitlines()}
    if not (missing := [name for name in (b".env", b".lake") if name not in listed]):
        return []
    gap = b"\n" if before and not before.endswith(b"\n") else b""
    file.write_bytes(before + gap + b"\n".join(missing) + b"\n")
    return [f"Added {b' and '.join(missing).decode()} to .gitignore."]


def _from_url(
    settings: Settings, catalog: Catalog, name: str, url: str, tables: Sequence[str], header: str
) -> Scaffold:
    variable = Connection(name).url.variable
    declared = (s.variable for domain in catalog.domains.values() for s in domain.settings)
    if hasattr(settings, f"{name}_url") or variable in declared:
        raise UsageError(f"{variable} has another meaning already. Choose another name.")
    if url.startswith("sqlite:///"):
        url = f"sqlite:///{Path(url.removeprefix('sqlite:///')).expanduser().resolve()}"
    written = read_env_file(settings.env_file).get(variable)
    if settings.variables.get(variable, url) not in (url, written):
        raise UsageError(f"{variable} is set to another address, which would overrule this one.")
    settings = replace(settings, variables={**settings.variables, variable: url})
    try:
        if url.startswith(("http://", "https://")):
            from lake_platform.scaffold.from_api import from_api

            made = from_api(settings, name, header)
        else:
            from lake_platform.scaffold.from_database import from_database

            made = from_database(settings, catalog, name, tables)
    except LakeError as error:
        raise type(error)(settings.redact(str(error))) from None
    settings.env_file.touch(0o600)
    set_key(settings.env_file, variable, url)
    made.notes.append(f"The address is in .env as {variable}.")
    return made
