"""Dates as APIs write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Unix time gives no unit, but for dates from 2001 to 2286 its length does.
_UNIX_TIME = re.compile(r"(\d{9,10}|\d{13}|\d{16}|\d{19})(\.\d+)?", re.ASCII)
_UNITS_IN_A_SECOND = {9: 1, 10: 1, 13: 10**3, 16: 10**6, 19: 10**9}
_NAMED_UTC = re.compile(r" ?(UTC|GMT|z)\Z")
# Only layouts that can be read one way: 01/02/2024 is not among them.
_DAYS = ("%Y/%m/%d", "%a, %d %b %Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S%z", " %H:%M:%S %z")


def date(value: object, layout: str | None = None) -> datetime:
    """The moment that a text or a Unix time names. One that gives no zone is in UTC."""
    if isinstance(value, datetime):
        return value
    if type(value) not in (str, int, float):
        raise TypeError("date takes text or a number")
    if layout is not None and "%" not in layout:
        raise ValueError(f"the format {layout} has no codes; write them as in '%d/%m/%Y'")
    text = str(value).strip()
    moment = _recognized(text) if layout is None else _parsed(text, layout)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def days(count: object) -> timedelta:
    """A duration of so many times 24 hours."""
    if isinstance(count, bool) or not isinstance(count, int | float):
        raise TypeError("days takes a number")
    return timedelta(days=count)


def _recognized(text: str) -> datetime:
    unix_time = _UNIX_TIME.fullmatch(text)
    if unix_time:
        seconds = Decimal(text) / _UNITS_IN_A_SECOND[len(unix_time[1])]
        return _EPOCH + timedelta(microseconds=int(seconds * 10**6))
    text = _NAMED_UTC.sub("Z", text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    for day in _DAYS:
        for time in _TIMES:
            with suppress(ValueError):
                return _parsed(text, day + time)
    raise ValueError("not a date that reads one way; give a format: date(x, '%d/%m/%Y')")


def _parsed(text: str, layout: str) -> datetime:
    try:
        return datetime.strptime(text, layout)  # noqa: DTZ007 (`date` supplies the zone)
    except ValueError:
        raise ValueError(f"not a date in the format {layout}") from None
