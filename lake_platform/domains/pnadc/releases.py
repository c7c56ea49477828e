"""How IBGE names the microdata's files, and where it lists them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote

from lake_platform import (
    BadInputError,
    Connections,
    NotPublishedError,
    Offer,
    Partitioning,
    Remote,
    Setting,
    http_offer,
)

URL = Setting(
    "pnadc_microdata_url",
    "The folder in which IBGE publishes the microdata.",
    "https://ftp.ibge.gov.br/Trabalho_e_Rendimento"
    "/Pesquisa_Nacional_por_Amostra_de_Domicilios_continua/Trimestral/Microdados",
)
_QUARTER_FILE = re.compile(r"pnadc_0([1-4])(\d{4})(?!\d)", re.IGNORECASE)


def is_layout(name: str) -> bool:
    return _is_named(name, r"input|dicion|layout|\.sas$")


def is_deflator(name: str) -> bool:
    return _is_named(name, "deflat")


def is_quarter(name: str) -> bool:
    """All the rest, so that a misnamed quarter is reported and not passed over."""
    return _is_named(name, "") and not is_layout(name) and not is_deflator(name)


def quarter_of(offer: Offer) -> str:
    if not (named := _QUARTER_FILE.findall(offer.name)):
        raise BadInputError(
            f"{offer.name} does not name its quarter. Call it PNADC_0<quarter><year>, as in "
            "PNADC_022024.zip; a layout's name has 'input' in it, and a deflator file's 'deflator'."
        )
    quarter, year = named[-1]
    return f"{year}-Q{quarter}"


def newest_revision(offers: Sequence[Offer]) -> Sequence[Offer]:
    newest = max(_revision(offer.name) for offer in offers)
    chosen = [offer for offer in offers if _revision(offer.name) == newest]
    if len(chosen) > 1:
        names = " and ".join(offer.name for offer in chosen)
        raise BadInputError(f"{names} are the same revision of one quarter. Keep one.")
    return chosen


class Quarters(Remote):
    supplementary = True

    def offers(self, connections: Connections, partition: str) -> Sequence[Offer]:
        year, quarter = partition.split("-Q")
        return [_newest_listed(connections, year, f"PNADC_0{quarter}{year}")]

    def newest(self, connections: Connections, partitioning: Partitioning) -> list[str]:
        """One listing a year, not one a quarter."""
        periods = partitioning.periods()
        for year in sorted({period[:4] for period in periods}, reverse=True):
            try:
                names = _listing(connections, year)
            except NotPublishedError:
                continue
            listed = {f"{y}-Q{q}" for name in names for q, y in _QUARTER_FILE.findall(name)}
            if published := listed.intersection(periods):
                return [max(published)]
        raise NotPublishedError(
            f"{_url(connections, '')} lists no quarter at all. Check LAKE_PNADC_MICRODATA_URL."
        )


class Documentation(Remote):
    supplementary = True

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix

    def offers(self, connections: Connections, partition: str) -> Sequence[Offer]:
        return [_newest_listed(connections, "Documentacao", self._prefix)]


def _is_named(name: str, pattern: str) -> bool:
    base = name.rpartition("/")[2].lower()
    return not base.startswith("leia") and re.search(pattern, base) is not None


def _revision(name: str) -> str:
    """The date in a name. The first release has none."""
    return max(["", *re.findall(r"_(\d{8})(?!\d)", name)])


def _url(connections: Connections, path: str) -> str:
    return f"{connections.settings[URL].rstrip('/')}/{path}"


def _listing(connections: Connections, folder: str) -> set[str]:
    """Names only: wherever a link points, the file is fetched from this folder."""
    page = connections.http.text(_url(connections, f"{folder}/"))
    links = re.findall(r"""href=["']?([^"'\s>]+\.zip)["'\s>]""", page, re.IGNORECASE)
    return {unquote(link).rpartition("/")[2] for link in links}


def _newest_listed(connections: Connections, folder: str, prefix: str) -> Offer:
    names = [n for n in _listing(connections, folder) if n.lower().startswith(prefix.lower())]
    if not names:
        raise NotPublishedError(
            f"Not published yet: {_url(connections, folder)}/ lists no {prefix}*.zip."
        )
    name = max(names, key=lambda name: (_revision(name), name))
    offer = http_offer(connections.http, _url(connections, f"{folder}/{quote(name)}"), name)

    def save(file: Path) -> str | None:
        stamp = offer.save(file)
        with file.open("rb") as stream:
            if stream.read(2) != b"PK":
                raise BadInputError(
                    f"{offer.origin} is a page, not a zip. IBGE answers so for a name that it has "
                    "replaced: try again once its listing is up to date."
                )
        return stamp

    return replace(offer, save=save)
