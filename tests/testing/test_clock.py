from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from fpf_langgraph.testing import FixedClock


@pytest.mark.parametrize("now", ["2030-05-01T09:00", "2030-05-01T09:00Z", "2030-05-01T11:00+02:00"])
def test_it_stands_still_at_an_aware_time(now):
    clock = FixedClock(now)

    assert clock() == clock() == datetime(2030, 5, 1, 9, tzinfo=UTC)


@pytest.mark.parametrize("duration", ["1h30m", timedelta(minutes=90)])
def test_it_advances_in_real_time_across_a_change_of_the_clocks(duration):
    clock = FixedClock(start := datetime(2030, 3, 31, 1, 45, tzinfo=ZoneInfo("Europe/Berlin")))

    clock.advance(duration)

    assert clock().timestamp() - start.timestamp() == 90 * 60
    assert clock().tzinfo == start.tzinfo


def test_a_bare_number_is_no_duration():
    with pytest.raises(ValueError, match="write it like 90s"):
        FixedClock().advance(60)
