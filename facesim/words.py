"""Wording that the command line and the pages share."""

from datetime import UTC, datetime


def when_and_how_long_ago(time: datetime) -> str:
    hours = int((datetime.now(UTC) - time).total_seconds() // 3600)
    if hours < 1:
        age = "less than an hour"
    elif hours < 48:
        age = counted(hours, "hour")
    else:
        age = counted(hours // 24, "day")
    return f"on {time:%Y-%m-%d} at {time:%H:%M}, {age} ago"


def counted(number: int, singular: str, plural: str = "") -> str:
    """Return a number with its noun, such as "1 photo" or "2 photos"."""
    if number == 1:
        return f"{number:,} {singular}"
    noun = plural or f"{singular}s"
    return f"{number:,} {noun}"


def playing_time(seconds: float) -> str:
    """Format a position in a recording as a video player does, such as "1:02:03.4"."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}:{minutes:02}:{tenths / 10:04.1f}"
    return f"{minutes}:{tenths / 10:04.1f}"


def one_in(rate: float) -> str:
    """Format a rate as odds with two significant digits, such as "1 in 1,200"."""
    if rate > 0.4:
        return f"{rate * 100:.0f} in 100"
    if rate > 1e-12:
        rounded = float(f"{1 / rate:.2g}")
        return f"1 in {rounded:,.0f}"
    return "1 in a million million or fewer"


def strangers_who_score_as_high(score_fmr: float) -> str:
    return f"At most about {one_in(score_fmr)} strangers would score this high."


def about_a_threshold(
    cosine: float, fmr: float | None, people: int, basis: str, extrapolated: bool, only_among: str | None
) -> str:
    """Describe a threshold in one sentence: where it comes from, and how often it accepts a stranger."""
    start = f"Threshold {cosine:.3f}"
    if fmr is None:
        origin = "the publisher's" if basis == "publisher" else "fixed"
        unknown = "how often it accepts a stranger is unknown. `facesim models fit` measures that."
        return f"{start} ({origin}, uncalibrated): {unknown}"
    remarks = {"fixed": basis == "fixed", "calibrated": basis == "calibration", "extrapolated": extrapolated}
    listed = ", ".join(word for word, holds in remarks.items() if holds)
    remark = f" ({listed})" if listed else ""
    if basis != "fixed":
        remark += ", adjusted for each face"
    whom = f"one of the {people:,} people" if people > 1 else "a match"
    rate = f"about {one_in(fmr)} photos of strangers is taken for {whom}"
    if only_among:
        return f"{start}{remark}: {limited_to(only_among, rate)}"
    return f"{start}{remark}: {rate}."


def limited_to(people: str, rate: str) -> str:
    """Add to a rate the caveat that it was measured only on these people."""
    return (
        f"among {people}, {rate}. For other people, such as children, it may be far more: "
        "`facesim models fit` with a background of all kinds of faces makes the rate hold for them too."
    )
