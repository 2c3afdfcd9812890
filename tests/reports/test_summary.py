"""The sentences that results open with, and the explaining of their words."""

import html
import re
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from scipy import stats

from tests.support.holton import holton_dataset
from tests.support.samples import simulated_dataset
from tests.tables.made_up import choices, read
from yoked import api
from yoked.analysis.people import BLOCKS
from yoked.reports.comparisons import comparison_row
from yoked.reports.markup import panels_html
from yoked.reports.pairs import Pairing
from yoked.reports.results import Results
from yoked.reports.wording import format_bayes_factor
from yoked.stats.t_tests import one_sample_t
from yoked.studies.spec import Yoking
from yoked.tasks import Figure, Panel, Summary, Term
from yoked.tasks.factors import crossed
from yoked.tasks.panels import Comparison
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.plants.task import PlantsTask
from yoked.tasks.records import Person
from yoked.tasks.terms import folded, unfolded

NOISE = {"noise": {"low": {"feedback_noise_deg": 1}, "high": {"feedback_noise_deg": 20}}}
SPREAD = np.array([-0.1, 0.0, 0.1])


def results_of(groups, kind=PlantsTask, factors=None, **fields):
    """People with these values of transfer, in a task that draws no results of its own."""
    conditions = list(dict.fromkeys(cell.partition("/")[0] for cell in groups))
    task = crossed(kind(PlantSettings(conditions=conditions)), factors or {})
    people = [
        Person(participant=f"{cell}{at}", condition=cell, summary=Summary({"transfer": float(x)}))
        for cell, values in groups.items()
        for at, x in enumerate(values)
    ]
    return Results(task=task, twins=task.twins({})[:1], people=people, title="A study", **fields)


def said(results, *, show_p=True):
    return " ".join(each.said(show_p=show_p) for each in results.summary.findings)


def signed(value):
    return f"{value:+.3f}".replace("-", "−")


@cache
def seeds():
    return api.analyse(simulated_dataset(4, task="seeds", kind="simulated"), exclusions=False)


@pytest.mark.parametrize(("shift", "words"), [(0.5, "0.500 higher"), (-0.04, "0.040 lower")])
def test_a_finding_has_its_direction_interval_and_n(shift, words):
    results = results_of({"same": SPREAD + shift, "far": SPREAD})
    low, high = stats.ttest_ind(SPREAD + shift, SPREAD).confidence_interval()
    interval = f"95% interval {signed(low)} to {signed(high)}"
    finding = f"Transfer was {words} in Same than in Far ({interval}; n = 6)."
    assert finding in said(results, show_p=False)
    assert ("could be chance" in said(results)) == (low < 0 < high)
    assert not re.search("no effect|no difference|significan", said(results))
    [figure] = results.summary.figures
    assert figure.title == "Transfer"


@pytest.mark.parametrize(
    ("shift", "ending"),
    [
        (0.1, ", so it could be chance; n = 6; p = {:.3f}, one-sided)."),
        (0.2, "−0.027 to +0.427; n = 6; p = {:.3f}, one-sided)."),
        (-0.5, "−0.727 to −0.273; n = 6; p = {:.3f}, one-sided for the opposite direction)."),
    ],
)
def test_a_one_sided_finding_agrees_with_its_test(shift, ending):
    results = results_of({"same": SPREAD + shift, "far": SPREAD})
    p = stats.ttest_ind(SPREAD + shift, SPREAD, alternative="greater").pvalue
    assert ending.format(p) in said(results)
    assert not re.search(r"\bp [=<]|one-sided", said(results, show_p=False))


def test_a_significant_anova_is_not_called_chance():
    means = {"same/low": 0, "same/high": 0, "far/low": 0.145, "far/high": 0.145}
    results = results_of({cell: SPREAD + mean for cell, mean in means.items()}, factors=NOISE)
    assert re.search(
        r"for condition \(95% interval 0.00 to 0.\d+; n = 12; p = 0.036", said(results)
    )


def test_while_p_is_withheld_only_the_numbers_depend_on_the_outcome():
    clear, unclear = (results_of({"same": SPREAD + each, "far": SPREAD}) for each in (5, 0.01))

    def wording(results, show_p):
        return re.sub(r"[+−]?[\d.]+\d", "#", said(results, show_p=show_p))

    assert wording(clear, False) == wording(unclear, False)
    assert wording(clear, True) != wording(unclear, True)


@pytest.mark.parametrize(
    ("sizes", "words"),
    [
        ((0, 0, 0), "Nobody has begun the study yet."),
        ((1, 0, 0), "One person is too few"),
        ((1, 1, 1), "two people in each, and there are 1 in Same, 1 in Near, 1 in Far."),
        ((3, 0, 0), "Transfer averaged 0.000 in Same (95% interval −0.248 to 0.248; n = 3)."),
    ],
)
def test_a_few_people_give_no_number_without_an_interval(sizes, words):
    groups = {
        name: SPREAD[:size] for name, size in zip(("same", "near", "far"), sizes, strict=True)
    }
    results = results_of(groups)
    assert words in said(results)
    assert bool(re.search(r"\d\.\d", said(results))) == ("interval −" in words)
    if sizes[0] and not sizes[-1]:
        assert all("Nobody in Near, Far" in p.note for p in results.panels[1:] if p.figures)


def test_the_interval_of_a_mean_stays_within_the_measures_range():
    assert "−0.500 (95% interval −1.000 to 0.771; n = 2)" in said(results_of({"far": [-0.6, -0.4]}))


def test_the_summary_counts_those_who_are_left_out():
    results = results_of({"far": SPREAD}, simulated=True)
    first, second, third = results.people
    people = [first, replace(second, exclusion="at_chance"), replace(third, obstacle="withdrawn")]
    assert said(replace(results, people=people)).startswith(
        "These results are from 1 simulated person, of the 3 who began (1 excluded, 1 without"
    )
    assert said(replace(results, people=people[1:])).startswith("There are no results yet")


def test_factors_are_summed_up_by_their_main_effects_and_interaction():
    means = {"same/low": 0, "same/high": 0.1, "far/low": -0.5, "far/high": -0.2}
    results = results_of({cell: SPREAD + mean for cell, mean in means.items()}, factors=NOISE)
    tests = {each.name: each.inference for p in results.panels for each in p.comparisons}
    assert re.search(r"averaged 0.000 in Same/low .* and −0.200 in Far/high", said(results))
    for effect in ("condition", "noise", "condition_by_noise"):
        test = tests[f"transfer_anova_{effect}"]
        words = f"{test.effect_size:.2f} for {effect.replace('_by_', ' × ')} (95% interval "
        assert f"{words}{test.effect_low:.2f} to {test.effect_high:.2f}" in said(results)


def test_of_many_groups_the_lowest_and_highest_are_given():
    cells = [f"{group}/{level}" for group in ("same", "near", "far") for level in ("low", "high")]
    results = results_of({cell: SPREAD - at / 10 for at, cell in enumerate(cells)}, factors=NOISE)
    assert re.search(r"from −0.500 in Far/high \(.*\) to 0.000 in Same/low", said(results))


def test_an_adaptive_study_opens_with_what_was_taught_and_counts_its_defaults():
    measure = "retest_winter_accuracy"
    task = PlantsTask(
        PlantSettings(adaptive={"phases": ["b"], "policy": "teach", "measure": measure})
    )
    results = results_of({"same": SPREAD + 0.3, "near": SPREAD + 0.2, "far": SPREAD})
    people = [
        replace(each, summary=Summary(own | {measure: own["transfer"] + 0.5}, {BLOCKS: [10, 1]}))
        for each in results.people
        for own in [each.summary.measures]
    ]
    results = replace(results, task=task, people=people)
    taught, transfer = (each.words for each in results.summary.findings[1:3])
    assert re.match(r"Retest winter accuracy averaged 0.800 in Same .* 0.500 in Far", taught)
    assert transfer.startswith("Transfer was 0.300 higher in Same than in Far")
    assert "In 9 of the 90 adaptive blocks, no choice arrived" in said(results)


def test_a_yoked_study_opens_with_its_pairs():
    donors = results_of({"same": SPREAD, "far": SPREAD}).people
    yoked_to = {each.participant: each.participant for each in donors}
    pairing = Pairing(
        yoking=Yoking(study="donors"), cells=["same", "far"], yoked_to=yoked_to, donors=donors
    )
    results = results_of({"same": SPREAD + 0.3, "far": SPREAD + 0.1}, pairing=pairing)
    assert re.search(r"0.200 higher in partners than in donors \(.*n = 6 pairs", said(results))
    assert "in Same" not in said(results)
    assert results.summary.figures[0].title == "Transfer: partner − donor"


def test_a_task_with_tests_of_its_own_has_them_summed_up():
    class Own(PlantsTask):
        def contrasts(self):
            return []

        def study_panels(self, sample):
            test = one_sample_t(sample.people.values("transfer"), -1)
            tests = sample.people.report("own", "<transfer> − floor", test)
            return [Panel(name="own", title="Own", comparisons=tests, gist="Mind the floor.")]

    results = results_of({"far": SPREAD}, Own)
    assert "<transfer> − floor: the difference was +1.000 (95% interval +0.752" in said(results)
    assert "Mind the floor." in said(results)
    page = panels_html(results.page)
    assert "<transfer>" not in page
    assert "+1.000 <span>(95% interval" in page


def test_a_table_is_summed_up_by_its_own_measures(tmp_path):
    analysis = api.analyse(read(tmp_path, choices()))
    test = analysis.tables["tests"].row(0, named=True)
    words = f"Accuracy in training was {test['difference']:.3f} higher in Blocked than in Mixed"
    assert words in said(analysis)


def test_a_studys_own_names_stay_text_and_are_not_taken_for_our_terms(tmp_path):
    names = {"group": {"Blocked": "loss", "mixed": "<img>"}, "stage": {"training": "baseline"}}
    table = choices().with_columns(pl.col(name).replace(new) for name, new in names.items())
    analysis = api.analyse(read(tmp_path, table))
    assert re.search(r"Accuracy in baseline was .* in <img> than in Loss", said(analysis))
    terms = {term.name for panel in analysis.page for term in panel.terms}
    assert "Twin" in terms
    assert not terms & {"Loss", "Baseline"}
    assert "<img" not in panels_html(analysis.page)


def test_simulated_seeds_say_so_and_explain_the_replay_twin():
    assert said(seeds()).startswith("These results are from 4 simulated people.")
    assert re.search(r"Among their twins, .* for the replay twin \(95%", said(seeds()))
    [figure] = seeds().summary.figures
    assert "Simulated" in str(figure.spec["title"])
    assert "replay twin's accuracy is its mean over ten passes" in figure.caption
    assert {"Same and Different", "Replay twin", "Pass"} <= {t.name for t in seeds().summary.terms}


def test_the_summarys_figure_is_saved_by_its_name(tmp_path):
    api.save_figure(seeds(), "summary", tmp_path / "summary.svg")
    assert "Simulated" in (tmp_path / "summary.svg").read_text()


def test_a_term_is_explained_wherever_a_reader_may_first_meet_it():
    terms = [Term("Knot", "A tie in a rope."), Term("Rope", "A cord."), Term("Rule", "A law.")]
    chart = {"mark": "rule", "encoding": {"y": {"title": "Knots"}}}
    panels = folded(
        [
            Panel(name="first", title="Of Europe and ropes"),
            Panel(name="second", title="", figures=[Figure(name="f", title="", spec=chart)]),
            Panel(name="third", title="", note="A knot."),
        ],
        terms,
    )
    assert [[t.name for t in p.terms] for p in panels] == [["Rope"], ["Knot"], ["Knot"]]
    assert [[t.name for t in p.terms] for p in unfolded(panels)] == [["Rope"], ["Knot"], []]
    assert folded([Panel(name="only", title="Knots")], terms)[0].terms == terms[:2]


@pytest.mark.parametrize(
    ("exponent", "text"),
    [
        (0.483, "3.04"),
        (-1.5, "0.0316"),
        (4.1, "12,600"),
        (6.99999, "1.00e+7"),
        (327.3, "2.00e+327"),
    ],
)
def test_a_bayes_factor_of_any_size_is_written_out(exponent, text):
    test = replace(one_sample_t(SPREAD, 1), log10_bayes_factor=exponent)
    assert format_bayes_factor(test) == text
    row = comparison_row(Comparison(learner="human", name="t", title="T", inference=test))
    assert row["bayes_factor"] == (pytest.approx(10**exponent) if exponent < 308 else None)
    assert row["log10_bayes_factor"] == exponent


@pytest.mark.slow
def test_the_report_on_holtons_people_needs_no_paper():
    analysis = api.analyse(holton_dataset())
    report = html.unescape(analysis.report())
    assert "Transfer was 0.220 higher in Same than in Far" in report.split("</section>")[0]
    assert 'class="result-more"' not in report
    for term in ("Tasks A and B", "The rule", "Rich twin", "As seen", "Lumpers and splitters"):
        assert report.count(f"<dt>{term}</dt>") == 1
    [row] = re.findall(r"<tr>.*People: interference, Near > Far.*</tr>", report)[:1]
    assert re.search(r"t\(86\) = 2.45.*t\(86\) = 2.56.*stops early", row)
