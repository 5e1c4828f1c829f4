"""Windows of days and hours of the week, in words."""

from ogive.kernels.base import Kernel
from ogive.kernels.calendar import Days, Week, Window
from ogive.kernels.finite import Indicators
from ogive.kernels.occasions import ANY, FIRST_WEEKDAY, LAST_WEEKDAY, MONTH, YEAR, Occasions
from ogive.words import counted, in_prose

DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def window_words(window: Window, source: Occasions) -> str:
    name, first, last = window
    if name in (YEAR, MONTH) and not source.apart():
        ends = [(_date if name == YEAR else _day_of_month)(offset) for offset in sorted({first, last})]
        return " to ".join(ends) + (" of each month" if name == MONTH else "")
    what = {
        ANY: "any holiday" if source.holidays else "any event",
        FIRST_WEEKDAY: f"each month's {name}",
        LAST_WEEKDAY: f"each month's {name}",
    }.get(name, name)
    if first == last == 0:
        return what
    if first <= 0 <= last:
        sides = [f"{counted(abs(end), 'day')} {side}" for end, side in ((first, "before"), (last, "after")) if end]
        return f"{what} with {' and '.join(sides)}"
    near, far = sorted((abs(first), abs(last)))
    days = counted(far, "day") if near == far else f"{near} to {far} days"
    return f"{days} {'before' if last < 0 else 'after'} {what}"


def _date(offset: int) -> str:
    import pandas as pd

    day = pd.Timestamp("2002-01-01") + pd.Timedelta(days=offset)
    return f"{day.day} {day.month_name()}"


def _day_of_month(offset: int) -> str:
    return f"day {offset + 1}" if offset >= 0 else "the last day" if offset == -1 else f"day {-offset} from the end"


def when_words(kernel: Kernel) -> str:
    """Where a kernel of the calendar, or of a column's values, is not zero."""
    if isinstance(kernel, Indicators):
        values = [one if isinstance(one, str) else f"{one:g}" for one in kernel.of]
        return f"{kernel.input_labels[0]} = {' or '.join(values)}"
    if isinstance(kernel, Days):
        return in_prose([window_words(one, kernel.schedule.occasions) for one in kernel.schedule.windows])
    assert isinstance(kernel, Week)
    if (
        len(kernel.hours) == 7
        and len({(round(start % 24, 3), round(end - start, 3)) for start, end in kernel.hours}) == 1
    ):
        start, end = kernel.hours[0]
        return "each day of the week" if end - start == 24 else f"{_clock(start)} to {_clock(end)} every day"
    also = ["holidays"] if kernel.holidays else kernel.input_labels[1:]
    return in_prose([*(_stretch(*one) for one in kernel.hours), *(also if kernel.hours[-1][1] == 168 else [])])


def _stretch(start: float, end: float) -> str:
    first, last = DAY_NAMES[int(start // 24)], DAY_NAMES[int((end - 1e-6) // 24)]
    if start % 24 or end % 24:
        return f"{first} {_clock(start % 24)} to {last} {_clock(end % 24 or 24)}"
    return f"{first}s" if first == last else f"{first}s to {last}s"


def _clock(hours: float) -> str:
    return "{:02}:{:02}".format(*divmod(round(60 * hours), 60))
