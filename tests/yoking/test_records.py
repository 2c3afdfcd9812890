"""Pairs in results and exports, and what erasure, deletion and a restore do to them."""

import pytest
from scipy import stats

from tests.operations.test_restoring import lose_the_database, serving
from tests.support.adaptive import SMALL, adaptive_study, play_through
from tests.support.dashboard import STUDY, session_url
from tests.support.datasets import FORMATS, all_text, export, load, table
from tests.support.studies import Person, catch_up, make_study, query
from tests.yoking.pairs import (
    ROLES,
    decide,
    donor_of,
    erase,
    finishers,
    name_of,
    supply,
    trials_of,
    with_donors,
    with_pairs,
)
from yoked import api
from yoked.datasets.reading import read_dataset
from yoked.errors import ConflictError
from yoked.operations.backup import back_up
from yoked.operations.restore.replace import restore
from yoked.recruitment.retiring import delete_study
from yoked.reports.scope import choose_scope
from yoked.reports.stored import results_stamp, stored_report, stored_results
from yoked.studies.store import add_version, get_study

MEASURE = "transfer"
LINKS = "SELECT participant, yoked_to FROM sessions JOIN studies ON studies.id = study_id "


def selection(engine, slug):
    with engine.connect() as connection:
        study = get_study(connection, slug)
        scope = choose_scope(connection, study=study, design=None, exclusions=True, simulated=False)
        return scope.selection


def results(config, engine, slug="study"):
    return {panel.name: panel for panel in stored_results(config, selection(engine, slug))}


def paired_test(panel):
    return next(t.inference for t in panel.comparisons if t.name == f"{MEASURE}_partner_vs_donor")


def rows_of(panel, name):
    return [list(row) for table in panel.tables if table.name == name for row in table.rows]


def links(engine, slug):
    return dict(query(engine, f"{LINKS} WHERE slug = :slug", slug=slug))


def test_results_test_within_pairs_and_follow_the_donors(config, engine, client, tmp_path):
    _, donors, _ = with_pairs(engine, client, 5)
    own, theirs = (
        table(export(engine, tmp_path / slug, slug=slug), "participants")
        for slug in ("study", "donors")
    )
    assert theirs["yoked_to"].null_count() == 5
    pairs = own.join(theirs, left_on="yoked_to", right_on="participant")
    due = stats.ttest_rel(pairs[MEASURE], pairs[f"{MEASURE}_right"])
    panels = results(config, engine)
    found = paired_test(panels["yoked-pairs"])
    assert (found.n, found.statistic, found.p) == pytest.approx((5, due.statistic, due.pvalue))
    assert "its people are yoked to others" in panels["design"].note

    with engine.connect() as connection:
        before = results_stamp(connection, selection(engine, "study"))
        decide(engine, donors[0], included=False)
        assert results_stamp(connection, selection(engine, "study")) != before
    erase(engine, config, donors[1])
    panel = results(config, engine)["yoked-pairs"]
    assert paired_test(panel).n == 3
    assert dict(rows_of(panel, "unpaired")) == {"Was erased": 1, "Has since been excluded": 1}


@pytest.mark.slow
def test_pairs_are_tested_on_what_the_donors_were_taught_for(config, engine, client):
    measure = "retest_winter_accuracy"
    adaptive = {"phases": ["b"], "policy": "teach", "measure": measure, "block_trials": 6}
    study, _ = with_donors(engine, client, 3, settings={"blocks_b": 4, "adaptive": adaptive})
    for seed in range(3):
        decide(engine, Person(client, study, seed=50 + seed).complete(), included=True)
    catch_up(engine)
    panels = results(config, engine)
    assert panels["yoked-pairs"].comparisons[0].name == f"{measure}_partner_vs_donor"
    assert "adaptive-blocks" not in panels
    own, theirs = (
        stored_report(config, selection(engine, slug), True, []) for slug in ("study", "donors")
    )
    assert "were each chosen for" in theirs and "were each chosen for" not in own


@pytest.mark.slow
def test_a_late_finisher_is_kept_and_their_donor_counts_once(config, engine, client):
    study, _ = with_donors(engine, client, 3)
    late = Person(client, study, seed=7).start()
    query(engine, "UPDATE sessions SET last_seen_at = now() - interval '1 hour'")
    finishers(engine, client, study, 3)
    decide(engine, late.complete(), included=True)
    catch_up(engine)
    panel = results(config, engine)["yoked-pairs"]
    assert (paired_test(panel).n, len(rows_of(panel, "pairs"))) == (3, 4)
    assert "more than one partner" in panel.note


@pytest.mark.slow
def test_only_the_yoked_arm_loses_its_published_values(config, engine, client):
    study = make_study(engine, short=False, targets={"near": 3}, **ROLES)
    finishers(engine, client, study, 6)
    catch_up(engine)
    panels = results(config, engine)
    assert "yoked" in panels["design--follows"].note
    assert "design--leads" not in panels

    def has_published(arm):
        tables = (t for name, p in panels.items() if name.endswith(arm) for t in p.tables)
        return any("published" in str(row[0]) for t in tables for row in t.rows)

    assert (has_published("leads"), has_published("follows")) == (True, False)


@pytest.mark.slow
def test_pairs_between_cells_survive_an_import_under_another_name(config, engine, client, tmp_path):
    study = make_study(engine, targets={"near": 3}, **ROLES)
    finishers(engine, client, study, 6)
    folder = export(engine, tmp_path / "out")
    people = table(folder, "participants")
    leaders, followers = (people.filter(role=role) for role in ("leads", "follows"))
    assert sorted(followers["yoked_to"]) == sorted(leaders["participant"])
    load(engine, "again", folder)
    catch_up(engine)
    assert links(engine, "again") == links(engine, "study")
    stored, again = (results(config, engine, slug)["yoked-pairs"] for slug in ("study", "again"))
    analysis = api.analyse(read_dataset([folder]))
    assert paired_test(stored).n == 3
    for panel in (again, analysis.panels[1]):
        assert paired_test(panel).statistic == pytest.approx(paired_test(stored).statistic)
    assert "was yoked to an earlier, included participant with role = leads" in analysis.report()


@pytest.mark.parametrize(
    "format", [pytest.param(name, marks=[pytest.mark.slow] * (name != "csv")) for name in FORMATS]
)
def test_imported_people_are_donors_and_their_links_are_kept(engine, client, tmp_path, format):
    source = make_study(engine, slug="source", targets={"near": 2})
    names = ["007", "=1+1"]
    for donor, name in zip(finishers(engine, client, source, 2), names, strict=True):
        rename = "UPDATE sessions SET participant = :name WHERE participant = :code"
        query(engine, rename, name=name, code=name_of(donor))
    load(engine, "donors", export(engine, tmp_path / "donors", slug="source", format=format))
    study = make_study(engine, targets={"near": 2}, yoking={"study": "donors"})
    finishers(engine, client, study, 2)
    assert sorted(links(engine, "study").values()) == names
    load(engine, "again", export(engine, tmp_path / "out", format=format))
    assert links(engine, "again") == links(engine, "study")
    with pytest.raises(ConflictError, match="yoked to its people, in study"), engine.begin() as c:
        delete_study(c, study=get_study(c, "donors"), actor="test")


def test_erasing_a_donor_removes_the_link_and_nothing_of_the_partners(
    config, engine, client, signed_in, tmp_path
):
    study, (donor,) = with_donors(engine, client, 1)
    partner, researcher = Person(client, study).start().play(0, 10), signed_in()
    earlier = export(engine, tmp_path / "earlier")
    assert name_of(donor) in researcher.get(session_url(partner, engine)).text
    assert name_of(partner) in researcher.get(session_url(donor, engine)).text
    donor.post("withdraw").raise_for_status()
    partner.play(10).finish().raise_for_status()
    assert (donor_of(engine, partner), trials_of(engine, name_of(donor))) == (None, [])
    assert len(trials_of(engine, name_of(partner))) == len(donor.responses)
    later = export(engine, tmp_path / "later")
    assert table(later, "participants").select("status", "yoked_to").row(0) == ("finished", None)
    pages = [researcher.get(url).text for url in (session_url(partner, engine), STUDY)]
    assert "data have been erased" in pages[0]
    assert name_of(donor) not in all_text(later) + "".join(pages)
    load(engine, "again", earlier)
    assert links(engine, "again") == {name_of(partner): None}


@pytest.mark.slow
@pytest.mark.parametrize("lost", [False, True])
def test_a_restore_keeps_links_and_brings_back_no_erased_donors(config, engine, tmp_path, lost):
    with serving(config) as client:
        study, donors = with_donors(engine, client, 3)
        first, second = finishers(engine, client, study, 2)
        back_up(config, engine, tmp_path / "backup.dump")
        third = Person(client, study).start()
        erase(engine, config, next(d for d in donors if name_of(d) == donor_of(engine, first)))
    due, own = links(engine, "study"), trials_of(engine, name_of(first))
    assert due[name_of(first)] is None and due[name_of(second)]
    if lost:
        lose_the_database(engine)
        del due[name_of(third)]
    restore(config, engine, tmp_path / "backup.dump")
    assert (links(engine, "study"), trials_of(engine, name_of(first))) == (due, own)
    assert len(supply(engine, study).free) == lost


@pytest.mark.slow
def test_holtons_layout_leaves_out_partners_whose_blocks_were_chosen(engine, client, tmp_path):
    """Whatever has become of the donors' study since."""
    targets = {"targets": {"near": 2}}
    donors = adaptive_study(engine, alternatives=64, fields=targets | {"slug": "donors"})
    chosen_for = play_through(Person(client, donors), engine)
    decide(engine, chosen_for, included=True)
    [with_defaults] = finishers(engine, client, donors, 1)
    study = make_study(engine, yoking={"study": "donors"}, settings=SMALL, **targets)
    partners = {donor_of(engine, each): each for each in finishers(engine, client, study, 2)}
    with engine.begin() as connection:
        fixed = donors.version.spec.model_copy(update={"settings": study.version.spec.settings})
        add_version(connection, donors.id, fixed, number=2)

    out = export(engine, tmp_path / "o", format="holton")
    assert "1 session(s) are left out" in all_text(out)
    [kept] = read_dataset([out]).sessions
    assert kept.facts.participant == name_of(partners[name_of(with_defaults)])
    assert name_of(partners[name_of(chosen_for)]) not in all_text(out)
