import pytest

from tests.core.functions.support import value_of


@pytest.mark.parametrize(
    "written",
    [
        *("2024-03-05T14:30:00Z", "2024-03-05 14:30", "2024-03-05T15:30:00.000+01:00"),
        *("2024-03-05T09:30:00-0500", "2024-03-05 14:30:00 UTC", "2024-03-05 15:30:00 +0100"),
        *("Tue, 05 Mar 2024 14:30:00 GMT", "Tue, 5 Mar 2024 15:30:00 +0100", "2024/03/05 14:30"),
        *(1709649000, 1709649000.0, "1709649000", 1709649000_000, 1709649000_000_000_000),
    ],
)
def test_one_moment_as_apis_write_it(written):
    assert value_of("date(x) == timestamp('2024-03-05T14:30:00Z')", x=written) is True


@pytest.mark.parametrize(
    "written", ["2024-03-05", " 2024-03-05\n", 20240305, "5 March 2024", "Mar 5, 2024"]
)
def test_a_day_starts_at_midnight_in_utc(written):
    assert value_of("string(date(date(x)))", x=written) == "2024-03-05T00:00:00Z"


@pytest.mark.parametrize(
    "written", ["05/03/2024", "2024-03-05 14:30 CST", "2024-02-30", "", "soon", 2024, None, True]
)
def test_a_date_is_never_guessed(written):
    with pytest.raises(ValueError, match="date"):
        value_of("date(x)", x=written)


def test_a_format_says_which_way_to_read():
    assert value_of("date(x, '%m/%d/%Y') - date(x, '%d/%m/%Y') == days(59)", x="05/03/2024") is True
    with pytest.raises(ValueError, match="not a date in the format %d/%m/%Y"):
        value_of("date(x, '%d/%m/%Y')", x="2024-03-05")


def test_a_format_in_another_languages_style_is_named_as_the_fault():
    with pytest.raises(ValueError, match="the format DD/MM/YYYY has no codes"):
        value_of("date(x, 'DD/MM/YYYY')", x="05/03/2024")


def test_days_may_be_fractional_or_negative():
    assert value_of("days(1.5) == duration('36h') && days(n) == duration('-48h')", n=-2) is True
    with pytest.raises(ValueError, match="days takes a number"):
        value_of("days(n)", n="2")
