"""The built-in domains, and the user's own from `./domains/<name>/`."""

import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from pkgutil import iter_modules

import lake_platform
from lake_platform.build.clashes import refused
from lake_platform.declarations.domain import Domain
from lake_platform.declarations.errors import UsageError
from lake_platform.declarations.validation import placed
from lake_platform.lake.catalog import Catalog
from lake_platform.settings import Settings

BUILT_IN = [module.name for module in iter_modules(__path__) if module.ispkg]


def load_catalog(settings: Settings) -> Catalog:
    """Each domain is a package that has a `domain`. LAKE_DOMAINS lists those that are on.

    One with a mistake is listed as broken, and the others go on.
    """
    files = [] if settings.demo else sorted(settings.domains_dir.glob("*/__init__.py"))
    own = {file.parent.name: file for file in files}
    known = [*BUILT_IN, *own]
    names = settings.domain_names if settings.domains else known
    if unknown := set(names) - set(known):
        raise UsageError(
            f"LAKE_DOMAINS names {', '.join(sorted(unknown))}. There are: {', '.join(known)}."
        )
    if clashes := set(own) & set(BUILT_IN):
        raise UsageError(f"{own[clashes.pop()].parent} has a built-in domain's name. Rename it.")
    domains: dict[str, Domain] = {}
    broken: dict[str, UsageError] = {}
    for name in (wanted := list(names)):
        if name in domains or name in broken:
            continue
        try:
            domain = _load_own(own[name]) if name in own else _load_built_in(name)
            if unknown := set(domain.needs) - set(known):
                raise UsageError(f"{name} needs {', '.join(sorted(unknown))}, which is no domain.")
        except UsageError as error:
            broken[name] = error
            continue
        domains[name] = domain
        wanted.extend(domain.needs)
        for setting in domain.settings:
            settings[setting]
    broken |= refused(domains, own, settings)
    on = [name for name in known if name in domains and name not in broken]
    return Catalog([domains[name] for name in on], broken, set(known) - set(on))


def _load_built_in(name: str) -> Domain:
    domain: Domain = import_module(f"{__name__}.{name}").domain
    domain.package = f"{__name__}.{name}"
    return domain


def _load_own(file: Path) -> Domain:
    spec = spec_from_file_location(f"lake_domain_{file.parent.name}", file)
    assert spec and spec.loader
    # Its other modules may be left from an earlier load in this process.
    for name in [name for name in sys.modules if name.startswith(f"{spec.name}.")]:
        del sys.modules[name]
    module = sys.modules[spec.name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise placed(error, file, _hint(error)) from error
    domain = getattr(module, "domain", None)
    if not isinstance(domain, Domain):
        raise UsageError(f"{file} must set `domain = Domain(...)`.")
    domain.package = spec.name
    domain.find_sql_in(file.parent)
    return domain


def _hint(error: Exception) -> str:
    if isinstance(error, NameError) and error.name in lake_platform.__all__:
        return ". Import it from lake_platform."
    if isinstance(error, AttributeError) and error.obj is lake_platform.Layer:
        return ". Use Layer.SILVER or Layer.GOLD."
    return ""
