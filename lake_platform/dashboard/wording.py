"""Names and partitions as the site writes them."""

import calendar
import re

from lake_platform.declarations.partitions import group_of, period_of


def partition_text(key: str) -> str:
    """`2020-04|green` is April 2020, green."""
    period = re.sub(r"^(\d{4})-(Q\d)$", r"\2 \1", period_of(key))
    if month := re.fullmatch(r"(\d{4})-(0[1-9]|1[0-2])", period):
        period = f"{calendar.month_name[int(month[2])]} {month[1]}"
    return ", ".join(filter(None, [period, group_of(key)]))


def name_text(name: str) -> str:
    """`negative_quantity` is Negative quantity."""
    words = name.replace("_", " ")
    return words[:1].upper() + words[1:]


def slug(title: str) -> str:
    return "-".join(re.findall(r"\w+", title.lower()))
