"""Whatever happens to the choice, the person plays on, and what is stored is what they saw."""

import numpy as np
import pytest

from tests.support.adaptive import BLOCK, LEAD, STARTS, choose_all, small_settings, stored_choices
from tests.support.browser_network import Gate
from tests.support.browser_seeds import QUICK, seated, stored_trials  # noqa: F401

FIRST, SECOND, THIRD = STARTS
BLOCKS = "**/api/session/blocks/*"


def play(player, trials):
    """Gives the picture that was on the screen in each."""
    seen = []
    for _ in range(trials):
        player.question()
        seen.append(player.page.locator(".plant-game .visually-hidden").first.text_content())
        player.play(1)
    return seen


def receive_choice(lab, player, start):
    player.wait_for(lambda: len(lab.trials()) == start - LEAD)
    with player.page.expect_response(
        lambda reply: reply.url.endswith(f"/blocks/{start}") and reply.json()["settled"]
    ):
        choose_all(lab.engine)


def assert_stored_as_seen(lab, player, first, seen):
    player.wait_for(lambda: len(lab.trials()) == first + len(seen))
    plants = [trial["plant"] for trial in lab.trials()[first:]]
    assert len({*zip(plants, seen, strict=True)}) == len({*plants}) == len({*seen})
    assert not lab.set_aside()


def played(lab):
    trials = lab.trials()
    return [{trial["played_alternative"] for trial in trials[at : at + BLOCK]} for at in STARTS]


@pytest.fixture
def player(lab):
    return lab.open_study(settings=small_settings(alternatives=64)).player(at=FIRST - BLOCK)


def test_a_choice_is_played_across_a_reload_and_a_default_offline_or_with_no_worker(lab, player):
    seen = play(player, BLOCK - LEAD)
    receive_choice(lab, player, FIRST)
    seen += play(player, LEAD + 2)
    player.wait_for(lambda: len(lab.trials()) == FIRST + 2)
    player.reload().say_same_person().carry_on()
    seen += play(player, 1)
    player.go_offline()
    seen += play(player, BLOCK - 3 + BLOCK - LEAD)
    player.go_online()
    seen += play(player, LEAD + BLOCK)

    assert_stored_as_seen(lab, player, FIRST - BLOCK, seen)
    assert played(lab) == [{stored_choices(lab.engine)[0].chosen}, {0}, {0}]


@pytest.mark.slow
def test_a_choice_that_comes_late_does_not_change_a_block_that_has_begun(lab, player):
    Gate(player.browser, BLOCKS)
    seen = play(player, BLOCK)
    player.wait_for(lambda: len(lab.trials()) == FIRST)
    player.question()
    choose_all(lab.engine)
    assert stored_choices(lab.engine)[0].chosen

    # Once with the block's first trial shown but unanswered, and once with it stored.
    for trials in (1, 3 * BLOCK - 1):
        player.reload().say_same_person().carry_on()
        seen += play(player, trials)

    assert_stored_as_seen(lab, player, FIRST - BLOCK, seen)
    assert played(lab) == [{0}] * 3


@pytest.mark.slow
def test_a_seed_block_is_stored_as_it_was_shown_across_a_reload(seated, engine):  # noqa: F811
    adaptive = {"phases": ["training"], "policy": "random", "block_trials": 4, "lead_trials": 2}
    settings = QUICK | {"phase_trials_limit": 12, "adaptive": adaptive | {"alternatives": 64}}
    player, seen = seated(settings=settings, answered=3), []
    choose_all(engine)
    for index in range(3, 8):
        if index in (3, 6):
            stored_trials(player, engine, index)
            player.reload().say_same_person().carry_on()
        assert player.question()["index"] == index
        seen.append(player.opacities()[:2])
        player.predict("grow")

    trials = stored_trials(player, engine, 8)[3:]
    chosen = stored_choices(engine)[0].chosen
    assert [trial["played_alternative"] for trial in trials] == [None, *[chosen] * 4]
    features = [(trial["water"], trial["sun"]) for trial in trials]
    slope, floor = np.polyfit(np.ravel(features), np.ravel(seen), 1)
    assert slope > 0
    assert seen == pytest.approx(floor + slope * np.array(features), abs=1e-3)
