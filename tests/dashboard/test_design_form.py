"""The gallery, and the form's lists, factors, targets and estimate, without a browser."""

from pathlib import Path

import httpx
import pytest
from bs4 import BeautifulSoup

from tests.support.dashboard import SETTINGS, form_on, latest, save
from tests.support.studies import make_study
from yoked.studies.files import read_toml
from yoked.studies.gallery import read_gallery
from yoked.studies.store import create_study
from yoked.studies.validation import bind_task
from yoked.tasks.factors import arms_of
from yoked.web.dashboard.study_form.draft import Draft
from yoked.web.dashboard.study_form.form import StudyForm

EXAMPLES = Path(__file__).parents[2] / "examples"
MID = {"settings.conditions.9.name": "mid", "settings.conditions.9.shift_deg": "90"}
PACE = {"fast": {"feedback_ms": 500}, "slow": {"feedback_ms": 2000}}
ORDER = "factors.0.levels.0.changes.0"


@pytest.fixture
def me(signed_in):
    return signed_in()


def example(engine, name, **changes):
    spec = read_toml((EXAMPLES / f"{name}.toml").read_bytes())
    with engine.begin() as connection:
        return create_study(connection, spec=spec.model_copy(update={"slug": "study", **changes}))


def soup(reply):
    return BeautifulSoup(reply.text, "html.parser")


def words(reply, selector):
    return " ".join(soup(reply).select_one(selector).text.split())


def followed(client, changes):
    """What the page is given while these changes are being typed."""
    return client.post(f"{SETTINGS}/draft", data={"based_on": "1"} | changes)


def send(client, changes):
    """Controls that are not sent count as untouched."""
    return client.post(SETTINGS, data={"based_on": "1"} | changes)


def errors(reply):
    return {link["href"][1:] for link in soup(reply).select(".notice.bad a")}


def pace(row="7"):
    """The rows of the factor PACE."""
    factor = f"factors.{row}"
    typed = {f"{factor}.name": "pace", f"{factor}.levels": ["0", "1"]}
    for number, (name, changes) in enumerate(PACE.items()):
        level = f"{factor}.levels.{number}"
        typed |= {
            f"{level}.name": name,
            f"{level}.changes": "0",
            f"{level}.changes.0.setting": "settings.feedback_ms",
            f"{level}.changes.0.to-feedback_ms.feedback_ms": str(changes["feedback_ms"]),
        }
    return typed


def test_the_gallery_gives_each_designs_question_phases_people_and_minutes(engine, me):
    cards = {
        card.input["value"]: card
        for card in soup(me.get("/admin/new-study")).select(".gallery label")
    }
    assert list(cards) == [*read_gallery(), "plants", "seeds", "jspsych"]
    assert len(read_gallery()) == 9
    assert all(each.question.endswith("?") for each in read_gallery().values())
    # 480 trials of 3.4 s; or 120 and 264 of them. Each visit has 5 minutes of other pages.
    assert "60 people in 2 groups · about 33 minutes" in cards["third-task.toml"].text
    assert "about 32 minutes in 2 visits" in cards["overnight.toml"].text
    assert [svg["aria-label"] for svg in cards["interleaved-plants.toml"].select("svg")] == [
        f"Learning: 240 trials of A{how} B. Retest: 120 trials of A mixed with B."
        for how in (", then", " mixed with")
    ]

    me.post("/admin/new-study", data={"slug": "study", "title": "Mine", "task": "overnight.toml"})
    wanted = read_toml((EXAMPLES / "overnight.toml").read_bytes())
    assert latest(engine).version.spec == wanted.model_copy(
        update={"slug": "study", "title": "Mine"}
    )
    taken = me.post("/admin/new-study", data={"slug": "study", "title": "T", "task": "seeds.toml"})
    assert soup(taken).select_one("[name=task][checked]")["value"] == "seeds.toml"


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name[:-5], marks=() if "interleaved" in name else pytest.mark.slow)
        for name in read_gallery()
    ],
)
def test_an_example_needs_no_json_and_a_save_keeps_what_was_not_touched(engine, me, name):
    before = example(engine, name).version
    page = me.get(SETTINGS)
    assert soup(page).select(".as-json") == []
    save(me, {"debrief": "Thanks."}, page=page)
    assert latest(engine).version.spec == before.spec.model_copy(update={"debrief": "Thanks."})


def test_changes_that_a_file_gave_in_any_shape_are_kept(engine, me):
    phases = [{"name": "x", "sets": ["a"]}, {"name": "y", "sets": ["b", "a"], "order": "blocked"}]
    shape = {
        "plain": {},
        "listed": {"phases": phases, "sets": {"b": {"condition_shifts": 2}}},
        "empty": {"sets": {}, "phases": [], "conditions": {"mid": {"shift_deg": 80}}},
    }
    settings = {"conditions": ["near", {"name": "mid", "shift_deg": 90}]}
    targets = {"near": 5, "mid/listed": 3}
    make_study(engine, short=False, settings=settings, factors={"shape": shape}, targets=targets)
    listed = "factors.0.levels.1.changes.0.to-phases.phases"
    save(me, {f"{listed}.1.blocks": "4"}).raise_for_status()
    phases[1]["blocks"] = 4
    spec = latest(engine).version.spec
    assert (spec.settings, spec.factors, spec.targets) == (settings, {"shape": shape}, targets)


def test_phases_start_from_the_blocks_that_were_typed_and_then_replace_them(engine, me):
    make_study(engine, short=False, settings={"blocks_b": 7})
    page = followed(me, {"settings.blocks_a": "4", "spell_out": "settings.phases"})
    assert soup(page).select("[name='settings.blocks_a']") == []
    page = form_on(httpx.Response(200, text=f'<form id="study-form">{page.text}'))
    wait = {"settings.phases.1.wait_hours.0": "12", "settings.phases.1.wait_hours.1": "36"}
    send(me, page.values | wait).raise_for_status()
    version = latest(engine).version
    assert list(version.spec.settings) == ["phases"]
    assert [(p.name, p.blocks, p.wait_hours) for p in version.task.settings.phases] == [
        ("a", 4, None),
        ("b", 7, (12, 36)),
        ("retest", 10, None),
    ]


def test_a_levels_change_follows_a_phase_that_is_renamed_and_moved(engine, me):
    example(engine, "interleaved-plants")
    first = {"settings.phases.5.name": "first", "settings.phases.5.sets": "a"}
    renamed = {"settings.phases": ["5", "0", "1"], "settings.phases.0.name": "both"}
    send(me, first | renamed).raise_for_status()
    assert latest(engine).version.spec.factors["order"]["blocked"] == {
        "phases": {"both": {"order": "blocked"}}
    }


@pytest.mark.slow
def test_each_mistake_in_a_design_is_shown_at_its_field(engine, me):
    example(engine, "interleaved-plants")
    phase, level = "settings.phases.1", "factors.0.levels.1"
    blocks = f"{ORDER}.to-phases-0-blocks.blocks"
    third = {"settings.phases": ["0", "8", "1"], "settings.phases.8.name": "c"}
    conditions = {"settings.conditions": ["9", "0", "1"]} | MID
    for path, changes in [
        (f"{phase}.blocks", {"settings.phases": ["1", "0"], f"{phase}.blocks": "99"}),
        (f"{phase}.name", {f"{phase}.name": "Two words"}),
        (f"{phase}.sets", {f"{phase}.sets": ""}),
        (f"{phase}.wait_hours.1", {f"{phase}.wait_hours.0": "12"}),
        (f"{phase}.wait_hours", {f"{phase}.wait_hours.0": "12", f"{phase}.wait_hours.1": "2"}),
        ("settings.phases", {"settings.phases": ["1", "0"]}),
        ("settings.sets", third | {"settings.phases.8.sets": "c"}),
        ("settings.conditions", {"settings.conditions.1.is": "near"}),
        (
            "settings.conditions.9.shift_deg",
            conditions | {"settings.conditions.9.shift_deg": "200"},
        ),
        ("settings.conditions.9.name", conditions | {"settings.conditions.9.name": "Mid"}),
        ("factors.0.name", {"factors.0.name": "The order"}),
        ("factors.0.levels", {"factors.0.levels": "0"}),
        (f"{level}.name", {f"{level}.name": "blocked"}),
        (f"{ORDER}.setting", {f"{ORDER}.setting": "settings.phases.7.order"}),
        (blocks, {f"{ORDER}.setting": "settings.phases.0.blocks", blocks: "0"}),
        (blocks, {f"{ORDER}.setting": "settings.phases.0.blocks", blocks: ""}),
        ("targets.near/blocked", {"targets.near/blocked": "some"}),
    ]:
        page = soup(followed(me, changes | {"refused": "true"}))
        assert [link["href"] for link in page.select("#obstacles a")] == [f"#{path}"]
        marked = page.find(id=path).has_attr("aria-invalid") or page.find(id=f"{path}-problem")
        assert marked, path


@pytest.mark.parametrize(
    ("changes", "targets"),
    [
        ({"settings.conditions": "1"}, {"far/fast": 20, "far/slow": 20}),
        (
            {"settings.conditions": ["0", "9", "1"], "targets.far": "30", "factors": ""} | MID,
            {"near": 30, "mid": 30, "far": 30},
        ),
        (
            {"settings.conditions.0.is": "same", "factors.0.levels.0.name": "quick"},
            {"same/quick": 5, "same/slow": 30, "far/quick": 20, "far/slow": 20},
        ),
    ],
    ids=["a condition goes", "one comes and the factor goes", "both are renamed"],
)
def test_targets_follow_the_cells_in_the_save_that_changes_them(engine, me, changes, targets):
    make_study(
        engine,
        short=False,
        settings={"conditions": ["near", "far"]},
        factors={"pace": PACE},
        targets={"near": 30, "near/fast": 5, "far": 20},
    )
    send(me, changes).raise_for_status()
    assert latest(engine).version.targets == targets


def test_a_second_factor_divides_each_cell_and_keeps_its_target(engine, me):
    example(engine, "interleaved-plants", targets={"near": 30, "near/blocked": 5})
    send(me, {"factors": ["0", "7"]} | pace()).raise_for_status()
    version = latest(engine).version
    assert version.spec.factors["pace"] == PACE
    assert version.spec.targets == {"near": 30, "near/blocked/fast": 5, "near/blocked/slow": 5}


@pytest.mark.parametrize(("side", "near"), [("mine", 9), ("theirs", 4)])
def test_a_target_merges_with_a_factor_that_someone_else_added(engine, me, signed_in, side, near):
    make_study(engine, short=False, targets={"near": 4, "far": 6})
    send(signed_in("admin"), {"factors": "7"} | pace()).raise_for_status()
    asked = send(me, {"targets.near": "9", "settings.conditions": ["0", "1", "2", "9"]} | MID)
    assert asked.status_code == 409
    save(me, {"keep.targets.near": side}, page=asked).raise_for_status()
    version = latest(engine).version
    assert version.spec.factors == {"pace": PACE}
    assert [version.targets[f"{c}/slow"] for c in ("near", "far", "mid")] == [near, 6, 9]


@pytest.mark.slow
@pytest.mark.parametrize(("side", "blocks"), [("mine", [10, 3]), ("theirs", [7, 5])])
def test_phases_that_both_changed_are_a_clash(engine, me, signed_in, side, blocks):
    before = example(engine, "interleaved-plants").version
    send(signed_in("admin"), {"settings.phases.0.blocks": "7"})
    asked = send(me, {"settings.phases.1.blocks": "3", "factors.0.levels.1.name": "mixed"})
    assert words(asked, ".clash legend") == "Phases"
    sides = {radio["name"]: "mine" for radio in soup(asked).select(".clash input")}
    save(me, sides | {"keep.settings.phases": side}, page=asked).raise_for_status()
    version = latest(engine).version
    assert [phase.blocks for phase in version.task.settings.phases] == blocks
    assert list(version.spec.factors["order"]) == ["blocked", "mixed"]
    assert sum(version.targets.values()) == sum(before.targets.values())


def test_an_edit_that_someone_elses_list_replaces_is_pointed_out(engine, me, signed_in):
    make_study(engine, short=False)
    phases = {
        f"settings.phases.{at}.{part}": "ab"[at] for at in (0, 1) for part in ("name", "sets")
    }
    send(signed_in("admin"), {"settings.phases": ["0", "1"]} | phases).raise_for_status()
    asked = send(me, {"settings.blocks_a": "4"})
    assert "Blocks A to 4" in words(asked, ".superseded")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["third-task", "graded-shift", "seeds"])
def test_a_level_can_change_any_setting_and_starts_from_the_studys_value(engine, me, name):
    before = example(engine, name).version
    typed = {"factors": "7"} | pace() | {"factors.7.levels.1.changes": ""}
    which = "factors.7.levels.0.changes.0.setting"
    options = [each["value"] for each in soup(followed(me, typed)).find(id=which).select("option")]
    assert len(options) > 20
    form = StudyForm(before)
    texts = {
        path: "\n".join(text) if isinstance(text, list) else text
        for path, text in typed.items()
        if ".to-" not in path
    }
    for option in options[1:]:
        draft = Draft(form, texts | {which: option})
        page = soup(followed(me, typed | {which: option}))
        assert page.select(".as-json") == []
        if problems := draft.problems():
            # Only a setting that the study leaves empty has no value to start from.
            assert set(problems.values()) == {"This must be filled in."}, option
            assert not any(form.stored.get(option + end) for end in ("", ".0")), option
        else:
            arm = arms_of(bind_task(draft.spec()))["fast"]
            assert arm.settings == before.task.settings, option


def test_the_estimate_follows_what_is_typed_and_saves_nothing(engine, me):
    make_study(engine, short=False, targets={"near": 10, "far": 10})
    pay = {"pay.reward": "£4", "pay.fee_percent": "25", "title": ""}
    bonus = {"pay.bonus_per_point": "0.01", "pay.bonus_cap": "2"}
    page = followed(me, pay | bonus | {"factors": "7"} | pace())
    # 384 trials of 2.9 s or 4.4 s, and 5 minutes; 40 people at (4 + 2) × 1.25.
    assert words(page, "#in-short") == "40 people in 4 groups · about 24–34 minutes · 300.00 GBP"
    assert [each.text for each in soup(page).select(".minutes")] == ["24 minutes", "34 minutes"]
    assert "Blocks A" in words(followed(me, {"settings.blocks_a": "x"}), "#in-short")
    assert latest(engine).version.number == 1


def test_a_fold_says_what_differs_in_it_and_opens_for_an_error_or_an_edit(engine, me):
    make_study(engine, short=False, settings={"feedback_ms": 500})
    page = me.get(SETTINGS)
    assert soup(page).select("#study-form details[open]") == []
    assert "Not at the default: Feedback (ms)" in words(page, "#fold-settings summary")
    assert "At the defaults" in words(page, "#fold-questionnaire summary")
    refused = send(me, {"max_enrolments": "0", "language": "de"})
    assert errors(refused) == {"max_enrolments"}
    assert [fold["id"] for fold in soup(refused).select("details[open]")] == [
        "fold-study",
        "fold-sample",
    ]
