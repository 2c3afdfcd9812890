from tests.support.studies import Person, catch_up, make_study, query


def stored_fit(engine):
    catch_up(engine, fitted=True)
    [(fit,)] = query(engine, "SELECT measures FROM twins WHERE key = 'fitted/as_seen'")
    return fit


def test_the_worker_stores_a_forecast_when_b_ends_and_the_retest_leaves_it_alone(engine, client):
    person = Person(client, make_study(engine, settings={"conditions": ["near"]})).start()
    b_ends = person.task.phase_ends()[1]
    person.play(0, b_ends - 1)
    assert stored_fit(engine)["forecast"] is None

    person.play(b_ends - 1, b_ends)
    then = stored_fit(engine)
    assert 0 < then["forecast"] < 1

    person.play(b_ends).finish()
    now = stored_fit(engine)
    changed = {name for name in now if now[name] != then[name]}
    assert changed == {"retest_loglik", "retest_loglik_baseline"}
