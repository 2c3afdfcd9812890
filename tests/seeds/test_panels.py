"""The session page, the results, the methods paragraph and the Fig. 6 simulation."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import vl_convert
from scipy import stats

from tests.support.samples import with_twins
from tests.support.seeds import answer, play, seeds_task
from yoked.analysis.methods import twins_in_words
from yoked.analysis.panels import session_panels, study_panels
from yoked.analysis.players import play_offline
from yoked.papers.menghi import replication
from yoked.papers.menghi.published import PUBLISHED
from yoked.tasks.seeds import stimuli
from yoked.tasks.seeds.columns import SeedMeasures, SeedTwinMeasures

TASK = seeds_task()
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def learners_of(task, sessions):
    return [with_twins(task, session) for session in sessions]


def results(people, task=TASK):
    return study_panels(task, task.twins({}), people)


@cache
def sample():
    played = [play_offline(TASK, TASK.conditions()[seed % 2], seed) for seed in range(13)]
    return learners_of(TASK, [session for session in played if len(session.trials) == 408])


def figures(panels):
    """By name, having checked that a page could show them."""
    found = [figure for panel in panels for figure in panel.figures]
    json.dumps([figure.spec for figure in found], allow_nan=False)
    assert len({figure.name for figure in found}) == len(found)
    return {figure.name: figure for figure in found}


def rows(figure, **wanted):
    return [row for row in figure.spec["datasets"]["rows"] if wanted.items() <= row.items()]


def session_page(session, person=None, task=TASK):
    return session_panels(task, session, person or with_twins(task, session), task.twins({}))


@pytest.mark.parametrize(
    ("trials", "count", "waiting"),
    [(0, 1, 3), (1, 2, 1), (288, 5, 0), (289, 6, 0), (401, 7, 0), (408, 7, 0)],
)
def test_the_session_page_shows_what_there_is_so_far(trials, count, waiting):
    session = play(TASK).first(trials)
    panels = session_page(session)
    assert len(figures(panels)) == count
    assert sum(bool(panel.waiting_for) for panel in panels) == waiting


def test_a_twin_that_lags_or_leads_is_drawn_as_far_as_both_have_got():
    session = play(TASK)
    for person, twin in ((200, 100), (100, 200)):
        trained = with_twins(TASK, session.first(twin))
        curves = figures(session_page(session.first(person), trained))["learning"]
        assert max(row["x"] for row in rows(curves, series="Live twin (Yoked's)")) == 100
        assert max(row["x"] for row in rows(curves, series="Participant")) == person


def test_a_perfect_participants_choices_fill_exactly_the_drawn_band():
    maps = figures(session_page(play(TASK, condition="different")))["choices-test"]
    for domain in ("conceptual", "spatial"):
        band = rows(maps, part="band", domain=domain, column="Participant")
        dots = rows(maps, part="choice", domain=domain, column="Participant")
        assert len(dots) == 28
        for dot in dots:
            low, high = (
                np.interp(dot["f1"], [end["f1"] for end in band], [end[edge] for end in band])
                for edge in ("f2", "top")
            )
            assert dot["grow"] == (low < dot["f2"] < high)


def test_missed_trials_are_no_choices():
    session = play(TASK, lambda index, step: answer(step) if step.phase != "training" else {})
    assert not rows(
        figures(session_page(session))["choices-training"], part="choice", column="Participant"
    )


def test_the_results_hold_every_test_of_the_paper_and_agree_with_scipy():
    panels = results(sample())
    found = [test for panel in panels for test in panel.comparisons]
    tests = {(test.learner, test.name): test for test in found}
    assert len(tests) == len({test.title for test in found}) == len(found)
    assert not any(panel.waiting_for for panel in panels)
    assert {key for key, test in tests.items() if test.published} == set(PUBLISHED.tests)
    assert len(PUBLISHED.tests) == 13
    assert ("replay/as_seen", "test_anova_group_by_task_by_novelty") in tests

    def values(measure, *groups):
        return np.array([p.summary.measures[measure] for p in sample() if p.condition in groups])

    def statistic(name):
        return tests["human", name].inference.statistic

    def by_group(scores):
        return stats.ttest_ind(scores("different"), scores("same")).statistic

    t = by_group(lambda group: values("training_accuracy", group))
    assert statistic("training_accuracy_by_group") == pytest.approx(t)
    assert statistic("training_anova_group") == pytest.approx(t**2)
    cells = ("conceptual_old", "conceptual_new", "spatial_old", "spatial_new")
    for factor, signs in {"task": [1, 1, -1, -1], "novelty": [1, -1, 1, -1]}.items():
        t = by_group(
            lambda g, signs=signs: np.dot(
                signs, [values(f"test_{cell}_accuracy", g) for cell in cells]
            )
        )
        assert statistic(f"test_anova_group_by_{factor}") == pytest.approx(t**2)
    new = values("test_new_accuracy", "same", "different")
    assert statistic("test_new_accuracy_against_chance") == pytest.approx(
        stats.ttest_1samp(new, 0.5).statistic
    )


def test_every_measure_is_tabled_once_in_words_and_details_are_folded():
    tables = next(p.tables for p in results(sample()) if p.name == "measures")
    labels = [row[0] for table in tables for row in table.rows[1:]]
    fields = SeedMeasures.model_fields | SeedTwinMeasures.model_fields
    del fields["test_2_accuracy"]  # The default design has one test.
    assert sorted(labels) == sorted(field.title for field in fields.values())
    assert [table.title for table in tables if not table.folded] == ["Overall"]


def test_published_means_stand_beside_people_and_the_guessers_rate_is_given():
    panels = results(sample())
    published = rows(figures(panels)["training"], part="published")
    assert [(row["series"], row["y"]) for row in published] == [
        ("People", 0.604),
        ("People", 0.666),
    ]
    assert "passes 0.933% of the time" in next(p.note for p in panels if p.name == "guessing")


@pytest.mark.parametrize(
    ("choose", "waiting_for"),
    [
        (lambda people: [], "someone who has finished and is included"),
        (lambda people: people[:1], "two finished sessions in each group"),
        (lambda people: [p for p in people if p.condition == "different"], "so far 0 same"),
        (lambda people: [replace(people[0], condition=c) for c in TASK.conditions() * 3], "vary"),
        (lambda people: [replace(person, twins={}) for person in people], "No twin"),
    ],
    ids=["nobody", "one", "one group", "constant", "no twins"],
)
def test_with_too_little_data_a_panel_says_what_it_waits_for(choose, waiting_for):
    panels = results(choose(sample()))
    figures(panels)
    assert any(waiting_for in panel.waiting_for for panel in panels)
    assert len(TASK.extra_tables(choose(sample()))["rsa_models"].rows) == 2 * 630


@pytest.mark.parametrize(
    ("design", "absent"),
    [
        ({"preset": "paper", "phase_trials_limit": 2}, set()),
        (
            {"regime": "blocked", "test_repetitions": 0, "navigation_trials": 0},
            {"test", "navigation"},
        ),
        (
            {
                "stimuli": dict.fromkeys(
                    ("conceptual_training", "spatial_training", "test"), ((20, 20), (81, 20))
                )
            },
            set(),
        ),
    ],
)
def test_unusual_designs_have_results_for_the_phases_that_they_have(design, absent):
    task = seeds_task(**design)
    sessions = [play(task, condition=task.conditions()[seed % 2], seed=seed) for seed in range(4)]
    panels = results(learners_of(task, sessions), task)
    assert {p.name for p in results([])} - {p.name for p in panels} == absent
    assert "training" in figures(panels)
    assert "dissimilarities" in figures(session_page(sessions[0], task=task))


def published_in(panels):
    """The tests' published values, the figures that mark some, and whether a note gives any."""
    tests = {test.published for panel in panels for test in panel.comparisons} - {""}
    marked = {
        name for name, each in figures(panels).items() if '"published"' in json.dumps(each.spec)
    }
    return tests, marked, any("0.604" in panel.note for panel in panels)


@pytest.mark.parametrize(
    ("design", "named"),
    [
        ({"regime": "blocked"}, "regime is blocked"),
        ({"training_repetitions": 4}, "training_repetitions is 4"),
        ({"response_limit_ms": 5000}, "response_limit_ms is 5000"),
        ({"stimuli": {"test": [[20, 20], [81, 20]]}}, "stimuli.test has 2 configurations, not 28"),
    ],
)
def test_another_design_shows_no_published_value_and_its_plan_says_what_it_borrows(design, named):
    task = seeds_task(**design)
    panels = results([replace(person, twins={}) for person in sample()], task)
    assert published_in(panels) == (set(), set(), False)
    assert named in panels[0].note
    assert named in task.outlook().about_people
    assert "borrows" in task.outlook().about_people
    assert "borrows" not in TASK.outlook().about_people


@pytest.mark.parametrize(
    ("preset", "brief", "words"),
    [
        ("paper", "[other stimuli]", "which are not public."),
        ("online", "[other stimuli, other test length, other exclusion rule]", "2 times, not 16"),
    ],
)
def test_every_published_value_comes_with_how_the_study_differs(preset, brief, words):
    panels = results([replace(person, twins={}) for person in sample()], seeds_task(preset=preset))
    tests, marked, _ = published_in(panels)
    assert (len(tests), marked) == (13, {"training", "test-old-new"})
    assert all(text.endswith(brief) for text in tests)
    for panel in panels:
        assert (words in panel.note) == any(published_in([panel])), panel.name


def test_test_items_that_do_not_need_the_band_are_pointed_out():
    former = seeds_task(stimuli={"test": stimuli.FORMER_TEST})
    for task, warned in ((TASK, False), (former, True)):
        note = next(panel.note for panel in results([], task) if panel.name == "test")
        assert ("quadrants gets 27 of this study's 28" in note) == warned == ("quadrants" in note)


@pytest.mark.parametrize(("group", "other"), [("same", "different"), ("different", "same")])
def test_a_study_with_one_group_neither_waits_for_the_other_nor_draws_it(group, other):
    people = [person for person in sample() if person.condition == group]
    panels = study_panels(TASK, TASK.twins({}), people, recruited=[group])
    assert [panel.name for panel in panels] == [panel.name for panel in results([])]
    assert not any(panel.waiting_for for panel in panels)
    drawn = json.dumps([figure.spec for figure in figures(panels).values()]).lower()
    headers = str([table.header for panel in panels for table in panel.tables])
    assert group in drawn and group in headers
    assert other not in drawn + headers
    tests = {t.name: t for panel in panels for t in panel.comparisons if t.learner == "human"}
    seeds = [[p.summary.measures[f"test_{d}_accuracy"] for p in people] for d in stimuli.DOMAINS]
    assert tests["test_conceptual_minus_spatial"].inference.statistic == pytest.approx(
        stats.ttest_rel(*seeds).statistic
    )
    assert tests["test_old_minus_new"].published.endswith("both groups]")


@pytest.mark.slow
def test_every_figure_renders():
    panels = [*results(sample()), *session_page(play_offline(TASK, "same", 3))]
    for figure in (figure for panel in panels for figure in panel.figures):
        assert "role-mark" in vl_convert.vegalite_to_svg(figure.spec), figure.name


def test_the_methods_come_from_the_settings():
    task = seeds_task(preset="paper", regime="blocked", seed_ms=750)
    twins = task.twins({"replay": {"passes": 4}})
    for words in ("750 ms", "blocked", "448 trials", "32 navigation", "0.348%", "(passes 4,"):
        assert words in task.methods() + twins_in_words(task, twins)
    assert [twin.origin for twin in TASK.twins({})] == ["Yoked's", "Menghi et al.", "Yoked's"]
    assert [twin.origin for twin in twins] == ["Yoked's", "changed", "Yoked's"]
    assert not any(twin.from_paper for twin in twins)


@pytest.mark.slow
def test_a_small_fig_6_shows_the_cost_of_similar_features_and_the_gain_of_identical_ones():
    done = []
    losses = replication.simulate(1, done.append, repetitions=3)
    *_, similar, _, identical = replication.total_differences(losses).mean(axis=0)
    assert similar > 0.1
    assert identical == pytest.approx(-4.52, abs=0.5)
    assert done[-1] == 1
    assert len(figures(replication.panels(losses))) == 3


@pytest.mark.slow
def test_fig_6_gives_the_reference_values():
    (menghi,) = TASK.replications()
    (panel,) = menghi.run(0, lambda share: None)
    reference = [0.01, 0.05, 0.14, 0.26, 0.35, 0.40, 0.37, -4.52]
    for (_, mean, _, high), expected in zip(panel.tables[0].rows, reference, strict=True):
        # The reference is itself a sample, good to ± 0.05.
        assert mean == pytest.approx(expected, abs=np.hypot(high - mean, 0.05))


@pytest.mark.parametrize(
    ("changes", "drawn"),
    [({}, False), ({"architecture": "tanh"}, True), ({"model": "delta"}, True)],
)
def test_the_control_is_broken_down_once_a_study_lets_it_learn(changes, drawn):
    twins = TASK.twins({"linear": changes})
    people = [with_twins(TASK, play(TASK), twins)]
    congruence = figures(study_panels(TASK, twins, people))["congruence"]
    assert bool(rows(congruence, series=twins[2].label)) == drawn
