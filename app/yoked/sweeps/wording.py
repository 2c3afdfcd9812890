"""Whom a sweep covers, in the words that its page, its report and the command all use."""

from yoked.sweeps.store import Sweep


def sample_in_words(sweep: Sweep) -> str:
    """Reads on from "on"."""
    kind = "simulated " if sweep.simulated else ""
    whole = f"{sweep.sessions:,} {kind}{'session' if sweep.sessions == 1 else 'sessions'}"
    fell_short = sweep.status != "running" and sweep.sessions_reached < sweep.sessions
    return f"{sweep.sessions_reached:,} of {whole}" if fell_short else whole


def sample_notices(sweep: Sweep) -> list[str]:
    notices = []
    if count := sweep.sessions_left_out:
        notices.append(
            f"The figures and tables leave out {count:,} {'session' if count == 1 else 'sessions'} "
            "that a researcher excluded or marked as a test after this sweep began."
        )
    if sweep.status in ("cancelled", "failed"):
        notices.append(
            f"Only {sweep.twins_done:,} of {sweep.twins:,} twins were trained, so points may rest "
            "on different people. The table of means gives n for each."
        )
    return notices
