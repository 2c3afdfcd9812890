"""Settings with which a task would run, but not as it should, cannot be saved."""

import pytest

from tests.support.studies import make_study, query
from yoked.errors import FieldError
from yoked.studies.store import get_study
from yoked.studies.validation import bind_task, parse_spec


def spec(task, **fields):
    return parse_spec({"slug": "study", "title": "A study", "task": task, **fields})


@pytest.mark.parametrize(
    ("task", "fields", "path"),
    [
        ("seeds", {"texts": {"key_right": "f"}}, "texts.key_right"),
        ("seeds", {"texts": {"key_left": "ArrowRight"}}, "texts.key_left"),
        ("seeds", {"texts": {"key_left": "the F key"}}, "texts.key_left"),
        ("seeds", {"settings": {"opacity_check_mistakes": 14}}, "settings.opacity_check_mistakes"),
        (
            "plants",
            {"settings": {"rests_per_phase": 1, "blocks_a": 3, "blocks_b": 3, "blocks_retest": 3}},
            "settings.rests_per_phase",
        ),
    ],
)
def test_the_field_at_fault_is_named(task, fields, path):
    with pytest.raises(FieldError) as refusal:
        spec(task, **fields)
    assert list(refusal.value.problems) == [path]


def test_a_study_that_was_stored_with_such_settings_still_opens(engine):
    make_study(engine, task="seeds")
    query(
        engine,
        "UPDATE study_versions SET settings = jsonb_set(settings::jsonb, :path, '20')",
        path=["opacity_check_mistakes"],
    )
    with engine.connect() as connection:
        assert get_study(connection, "study").version.task.settings.opacity_check_mistakes == 20


@pytest.mark.parametrize("count", range(1, 6))
@pytest.mark.parametrize("blocks", [(10, 10, 10), (4, 1, 7), (40, 3, 5)])
def test_rests_keep_two_blocks_from_every_change_of_phase(count, blocks):
    lengths = dict(zip(("blocks_a", "blocks_b", "blocks_retest"), blocks, strict=True))
    task = bind_task(spec("plants", settings={"rests_per_phase": count, **lengths}))
    rests = task.briefing()["rests"]
    assert rests
    assert all(rest % 12 == 0 for rest in rests)
    assert min(abs(rest - end) for rest in rests for end in [0, *task.phase_ends()]) >= 24
