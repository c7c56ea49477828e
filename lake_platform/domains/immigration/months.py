"""Which month an I-94 file holds: by its name or its folder's, or else by its rows."""

import calendar
import re

from lake_platform import INT, BadInputError, Column, Offer

YEAR_AND_MONTH = [
    Column("i94yr", INT, "The year of arrival."),
    Column("i94mon", INT, "The month of arrival, 1 to 12."),
]

_NUMBERS = {
    name.lower(): number
    for names in (calendar.month_abbr, calendar.month_name)
    for number, name in enumerate(names)
    if name
}
# Whole words only: Spark puts random hexadecimal digits in the names of its parts. A whole date
# is more likely the day of a download.
_PATTERNS = [
    re.compile(rf"(?<![a-z0-9]){pattern}(?![a-z0-9]|[-_ ]\d\d)")
    for pattern in (
        rf"(?P<month>{'|'.join(_NUMBERS)})[-_ ]?(?P<year>(20)?\d\d)",
        r"(?P<year>20\d\d)[-_](?P<month>0[1-9]|1[0-2])",
    )
]
_months_by_rows: dict[tuple[str, str | None], str] = {}


def month_of(offer: Offer) -> str:
    for part in reversed(offer.name.lower().split("/")):
        if named := next(filter(None, (pattern.search(part) for pattern in _PATTERNS)), None):
            month = _NUMBERS.get(named["month"]) or int(named["month"])
            return f"20{named['year'][-2:]}-{month:02}"
    version = (offer.origin, offer.stamp())
    if version not in _months_by_rows:
        _months_by_rows[version] = _month_of_most_rows(offer)
    return _months_by_rows[version]


def _month_of_most_rows(offer: Offer) -> str:
    from lake_platform import query_offer

    found = query_offer(
        offer,
        YEAR_AND_MONTH,
        "select i94yr, i94mon from offered group by all order by count(*) desc, 1, 2 limit 1",
    )
    if not found:
        raise BadInputError(
            f"{offer.name} does not say its month, by name or in i94yr and i94mon. "
            "Name it, or its folder, like i94_apr16."
        )
    [(year, month)] = found
    return f"{year}-{month:02}"
