"""A clock that moves only when it is told to."""

from datetime import UTC, datetime, timedelta

from fpf_core._seam.values import parse_duration


class FixedClock:
    """Pass it as `clock=`. A time with no zone is read as UTC."""

    def __init__(self, now: datetime | str = "2030-01-01T12:00:00Z") -> None:
        now = datetime.fromisoformat(now) if isinstance(now, str) else now
        self.now = now if now.tzinfo else now.replace(tzinfo=UTC)

    def __call__(self) -> datetime:
        return self.now

    def advance(self, duration: timedelta | str) -> None:
        """Move on by a `timedelta`, or by a duration as a map writes it, such as `15m`."""
        later = self.now.astimezone(UTC) + parse_duration(duration)  # local time can skip an hour
        self.now = later.astimezone(self.now.tzinfo)
