"""A trial is scored against what was shown, however late the server learns what that was."""

import pytest

from tests.support.adaptive import (
    BLOCK,
    LEAD,
    STARTS,
    adaptive_study,
    ask_for_block,
    choose_all,
    small_settings,
    stored_choices,
)
from tests.support.studies import Person, query

START = STARTS[0]


def stored(engine, column):
    rows = query(engine, "SELECT data FROM trials ORDER BY trial_index")
    return [row.data.get(column) for row in rows]


def choose_other_than_the_fixed_block(engine):
    choose_all(engine)
    query(engine, "UPDATE choices SET chosen = 2 WHERE made_at IS NOT NULL")


def lose_the_choices(engine):
    """As a backup from before they were made has them."""
    query(
        engine,
        "UPDATE choices SET alternatives = json_build_array(alternatives -> 0), "
        "made_at = NULL, chosen = NULL, scores = NULL",
    )


def test_one_upload_may_span_a_choice_that_was_made_since_the_last(engine, client):
    person = Person(client, adaptive_study(engine)).start().play(0, START - LEAD)
    choose_other_than_the_fixed_block(engine)
    shown = [step["plant"] for step in ask_for_block(person, START)["steps"]]

    person.play(START - LEAD, START + BLOCK + 1)

    assert stored(engine, "plant")[START : START + BLOCK] == shown
    assert stored(engine, "played_alternative")[START - 1 :] == [None, *[2] * BLOCK, 0]


def test_an_alternative_that_was_not_chosen_is_never_scored(engine, client):
    """After a restore, that number may belong to other trials than those that were shown."""
    person = Person(client, adaptive_study(engine)).start().play(0, START - LEAD)
    choose_other_than_the_fixed_block(engine)
    person.play(START - LEAD, START)
    assert len(stored_choices(engine)[0].alternatives) == 16

    receipt = person.send(person.responses[START] | {"played_alternative": 3}).json()

    assert receipt == {"acknowledged": 1, "set_aside": 1}
    assert len(stored(engine, "plant")) == START


def test_trials_whose_choice_a_restore_has_lost_still_count_as_missing(engine, client):
    person = Person(client, adaptive_study(engine)).start().play(0, START - LEAD)
    choose_other_than_the_fixed_block(engine)
    ask_for_block(person, START)
    lose_the_choices(engine)

    assert person.send(*person.responses[START - LEAD :]).json()["set_aside"] == BLOCK

    assert person.finish().status_code == 409
    answered = person.request("GET", "/api/session").json()["responses"]
    missing = [at for at in range(len(person.responses)) if str(at) not in answered]
    assert missing == list(range(START, START + BLOCK))


@pytest.mark.slow
def test_a_browser_plays_the_fixed_block_in_place_of_one_whose_choice_was_lost(lab):
    last = STARTS[-1]
    person = lab.open_study(settings=small_settings()).person().start().play(0, last - LEAD)
    choose_other_than_the_fixed_block(lab.engine)
    player = lab.visitor().take_over(person)
    player.question()
    lose_the_choices(lab.engine)
    # The server has restarted for the restore, and holds nothing in memory. A repeat does the same.
    person.send(person.responses[0])

    player.play(len(person.responses) - last + LEAD).fill_questionnaire()
    assert player.carry_on().question()["index"] == last
    player.play(BLOCK).sees("exit_finished")

    assert stored(lab.engine, "plant") == [step["plant"] for step in person.state["steps"]]
    assert stored(lab.engine, "played_alternative")[last : last + BLOCK] == [0] * BLOCK
    assert all(stored(lab.engine, "shown_twice")[last : last + BLOCK])
    assert len(lab.set_aside()) == BLOCK
