from itertools import product

from sqlalchemy import text

from yoked.sessions.life import EXCLUSION_REASON, TRANSITIONS, exclusion_reason


def test_the_database_and_the_files_give_the_same_exclusion_reason(engine):
    in_sql = EXCLUSION_REASON.compile(engine, compile_kwargs={"literal_binds": True})
    query = text(f"""
        SELECT {in_sql} FROM
        (VALUES (:status, CAST(:override_included AS bool))) sessions (status, override_included),
        (VALUES (:design_reason)) assessments (exclusion_reason)
    """)
    with engine.connect() as connection:
        for status, override, reason in product(TRANSITIONS, (None, True, False), (None, "slow")):
            case = {"status": status, "override_included": override, "design_reason": reason}
            assert connection.scalar(query, case) == exclusion_reason(**case), case
