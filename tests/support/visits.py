"""A short plant design with a night in it, and a way to let the night pass."""

from tests.support.studies import query

NIGHT = {
    "plants_per_task": 3,
    "onset_repeats": 0,
    "phases": [
        {"name": "a", "sets": ["a"], "blocks": 2},
        {"name": "b", "sets": ["b"], "blocks": 1, "wait_hours": [12, 36]},
        {"name": "retest", "sets": ["a"], "blocks": 1, "feedback": "summer"},
    ],
}
_TIMES = {
    "sessions": ("last_seen_at", "wait_began_at", "opens_at", "closes_at"),
    "trials": ("received_at",),
}


def pass_hours(engine, hours):
    for table, columns in _TIMES.items():
        moved = ", ".join(f"{name} = {name} - :hours * interval '1 hour'" for name in columns)
        query(engine, f"UPDATE {table} SET {moved}", hours=hours)
