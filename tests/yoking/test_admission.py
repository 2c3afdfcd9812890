"""Who gets whose trials, and when a donor is free."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient

from tests.sessions.test_balance import arrive_at_once, fall_silent
from tests.support.datasets import load
from tests.support.holton import holton_dataset, holton_folder
from tests.support.studies import Person, catch_up, make_study, query
from tests.support.visits import NIGHT, pass_hours
from tests.twins.lab import install  # noqa: F401
from tests.yoking.pairs import (
    ROLES,
    decide,
    donor_of,
    erase,
    finishers,
    name_of,
    outcome,
    shown_to,
    supply,
    trials_of,
    with_donors,
)
from yoked.sessions.marking import mark_session
from yoked.sessions.preview import start_preview
from yoked.tasks.plants.course import read_course
from yoked.twins.choosing import make_choice
from yoked.twins.read import read_session
from yoked.web.app import create_app


@pytest.mark.parametrize("task", ["plants", "seeds"])
def test_a_partner_gets_the_donors_trials_and_their_own_score(engine, client, task):
    (donor,) = finishers(engine, client, make_study(engine, slug="donors", task=task), 1)
    study = make_study(engine, task=task, yoking={"study": "donors"})
    partner = Person(client, study, seed=9).complete()
    theirs, own = donor.session(engine), partner.session(engine)
    assert (own.yoked_to, own.condition) == (theirs.participant, theirs.condition)
    assert shown_to(engine, study, own.participant) == shown_to(engine, study, theirs.participant)
    cells, task = own.task.counterbalanced_cells, own.task
    assert own.seed != theirs.seed and own.seed % cells == theirs.seed % cells
    steps = map(task.step_model.model_validate, shown_to(engine, study, theirs.participant))
    due = map(task.score, steps, map(task.response_model.model_validate, partner.responses))
    scores = [[t["accuracy"] for t in trials_of(engine, s.participant)] for s in (own, theirs)]
    assert scores[0] == [trial.accuracy for trial in due] != scores[1]
    assert outcome(Person(client, study).start()) == "study_full"


def test_only_usable_real_finishers_are_donors(config, engine, client):
    study, (good, excluded, erased, tester) = with_donors(engine, client, 4)
    decide(engine, excluded, included=False)
    erase(engine, config, erased)
    with engine.begin() as connection:
        mark_session(connection, session=tester.session(engine), as_test=True, actor="test")
    Person(client, good.study).start().play(0, 5)
    decide(engine, Person.simulated(engine, client, good.study).complete(), included=True)
    # The worker has not yet seen that this one is to be excluded.
    Person(client, good.study).complete(question_aids="pen")
    first, second = (Person(client, study).start() for _ in range(2))
    assert (donor_of(engine, first), outcome(second)) == (name_of(good), "study_full")


def test_a_donor_is_free_again_once_the_partner_holds_no_place(config, engine, client):
    study, (donor,) = with_donors(engine, client, 1)

    def excluded_by_design(person):
        person.play().finish(question_aids="pen")
        catch_up(engine)

    def marked_as_a_test(person):
        with engine.begin() as connection:
            mark_session(connection, session=person.session(engine), as_test=True, actor="test")

    for leave in (
        lambda person: fall_silent(engine, [person]),
        lambda person: person.post("withdraw"),
        lambda person: decide(engine, person.complete(), included=False),
        excluded_by_design,
        marked_as_a_test,
    ):
        partner = Person(client, study).start()
        assert donor_of(engine, partner) == name_of(donor)
        assert not supply(engine, study).free
        leave(partner)
    decide(engine, Person(client, study).complete(), included=True)
    assert (supply(engine, study).free, supply(engine, study).paired) == ([], 1)


def test_a_crowd_in_two_studies_on_two_servers_uses_each_donor_once(config, engine, client):
    study, donors = with_donors(engine, client, 6)
    rival = make_study(engine, slug="rival", yoking={"study": "donors"}, targets={"near": 20})
    with TestClient(create_app(config)) as other, ThreadPoolExecutor(2) as pool:
        crowds = pool.map(lambda each: arrive_at_once([client, other], each, 10), (study, rival))
        people = [person for crowd in crowds for person in crowd]
    given = Counter(donor_of(engine, person) for person in people)
    assert given == dict.fromkeys(map(name_of, donors), 1) | {None: 14}
    assert Counter(map(outcome, people)) == {None: 6, "study_full": 14}


def test_between_cells_people_lead_until_there_is_someone_to_follow(engine, client):
    study = make_study(engine, targets={"near": 2}, max_enrolments=9, **ROLES)
    leaders = [Person(client, study).start() for _ in range(2)]
    assert [each.session(engine).arm for each in leaders] == ["leads", "leads"]
    assert outcome(Person(client, study).start()) == "study_full"
    for leader in leaders:
        decide(engine, leader.complete(), included=True)
        follower = Person(client, study).start().session(engine)
        assert (follower.cell, follower.yoked_to) == ("near/follows", name_of(leader))
    assert outcome(Person(client, study).start()) == "study_full"


@pytest.mark.parametrize(("differs", "arm"), [({}, "leads"), ({"feedback_ms": 1234}, None)])
def test_one_whose_donor_goes_while_they_read_leads_if_the_pages_are_alike(
    engine, client, differs, arm
):
    factors = {"role": {"leads": {}, "follows": differs}}
    study = make_study(engine, targets={"near": 3}, **ROLES | {"factors": factors})
    (donor,) = finishers(engine, client, study, 1)
    reader = Person(client, study)
    reader.consent()
    assert reader.session(engine).arm == "follows"
    decide(engine, donor, included=False)
    session = reader.start().session(engine)
    assert not session.yoked
    assert (session.condition and session.arm, outcome(reader)) == (
        arm,
        None if arm else "study_full",
    )


@pytest.mark.slow
def test_spare_donors_overfill_no_cell_of_an_open_study(engine, client):
    donors = make_study(engine, slug="donors", targets={"near": 5})
    finishers(engine, client, donors, 3)
    study = make_study(engine, yoking={"study": "donors"}, targets={"near": 1, "far": 1})
    assert [outcome(Person(client, study).start()) for _ in range(2)] == [None, "study_full"]


@pytest.mark.slow
def test_nobody_is_yoked_to_themselves(engine, client):
    fields = {"recruiter": {"name": "sona"}, "targets": {"near": 5}}
    link = {"survey_code": "11"}
    donor = Person(client, make_study(engine, slug="donors", **fields), link=link).complete()
    decide(engine, donor, included=True)
    study = make_study(engine, yoking={"study": "donors"}, **fields)
    assert outcome(Person(client, study, link=link).start()) == "study_full"
    other = Person(client, study, link={"survey_code": "12"}).start()
    assert donor_of(engine, other) == name_of(donor)


@pytest.mark.slow
def test_previews_and_simulated_people_use_no_donor_up(engine, client, yoked_here):
    study, (donor,) = with_donors(engine, client, 1)
    with engine.begin() as connection:
        token = start_preview(connection, study=study, condition="near", phase="b", shortened=False)
        alone = start_preview(connection, study=study, condition="far", phase="a", shortened=False)
    assert donor_of(engine, Person(client, study, token=token)) == name_of(donor)
    without = Person(client, study, token=alone).session(engine)
    assert (without.status, without.yoked_to) == ("running", None)
    assert "2 found no free donor" in yoked_here("simulate", "study", "--participants", 3).output
    assert (supply(engine, study, kind="simulated").used, supply(engine, study).used) == (1, 0)
    assert donor_of(engine, Person(client, study).start()) == name_of(donor)


def test_a_partner_gets_the_blocks_that_an_adaptive_donor_really_played(engine, client):
    adaptive = {"phases": ["b"], "policy": "random", "block_trials": 6, "lead_trials": 2}
    longer = {"blocks_b": 6}
    donors = make_study(
        engine, slug="donors", targets={"near": 1}, settings=longer | {"adaptive": adaptive}
    )
    donor = Person(client, donors).start()
    blocks, sent = donor.state["blocks"], 0
    for block in blocks:
        donor.play(sent, block["start"])
        assert make_choice(engine)
        query(engine, "UPDATE choices SET chosen = 2 WHERE made_at IS NOT NULL")
        for response in donor.responses[block["start"] : block["stop"]]:
            response["played_alternative"] = 2
        sent = block["start"]
    donor.play(sent).finish().raise_for_status()
    decide(engine, donor, included=True)
    ((fixed,),) = query(engine, "SELECT steps FROM schedules")

    study = make_study(engine, targets={"near": 1}, settings=longer, yoking={"study": "donors"})
    partner = Person(client, study).start()
    assert blocks and partner.state["blocks"] == []
    partner.complete()
    played = shown_to(engine, study, name_of(donor))
    assert shown_to(engine, study, name_of(partner)) == played != fixed
    assert not any("played_alternative" in t for t in trials_of(engine, name_of(partner)))
    with engine.connect() as connection:
        data, *_ = read_session(connection, partner.session(engine))
    # The paper's fit is for the paper's blocks, whatever the partner's own settings say.
    assert partner.task.fit(data)[1] is None


@pytest.mark.slow
def test_a_donor_has_done_every_visit_and_is_held_through_the_partners_wait(engine, client):
    fields = {"short": False, "settings": NIGHT, "targets": {"near": 5}}
    donors = make_study(engine, slug="donors", **fields)
    study = make_study(engine, yoking={"study": "donors"}, **fields)
    donor = Person(client, donors).complete()
    assert not supply(engine, study).free
    pass_hours(engine, 13)
    donor.post("visits")
    donor.start().play(12).finish()
    decide(engine, donor, included=True)

    lapses = Person(client, study).start()
    assert len(lapses.state["steps"]) == 12
    lapses.complete()
    pass_hours(engine, 30)
    assert not supply(engine, study).free
    pass_hours(engine, 7)
    partner = Person(client, study).complete()
    pass_hours(engine, 13)
    partner.post("visits")
    partner.start().play(12).finish().raise_for_status()
    assert shown_to(engine, study, name_of(partner)) == shown_to(engine, study, name_of(donor))


PAYS_WHAT_THE_DONOR_WON = """
class PayingStep(DoorsStep):
    pays: bool | None = Field(None, description="The outcome, whichever door is opened.")

class Changed(DoorsTask):
    step_model = PayingStep

    def draw_schedule(self, condition, seed):
        return [PayingStep(**vars(step)) for step in super().draw_schedule(condition, seed)]

    def yoked_step(self, trial):
        return super().yoked_step(trial | {"pays": trial["points"] > 0})

    def score(self, step, response):
        found = response.choice == step.coin if step.pays is None else step.pays
        return self.scored(step, response, accuracy=response.choice == step.better, points=found)
"""


@pytest.mark.slow
def test_a_task_can_give_the_donors_outcomes_whatever_the_answer(engine, client, install):  # noqa: F811
    install(PAYS_WHAT_THE_DONOR_WON)
    (donor,) = finishers(engine, client, make_study(engine, slug="donors", task="doors"), 1)
    partner = Person(client, make_study(engine, task="doors", yoking={"study": "donors"})).start()
    for own, theirs in zip(partner.responses, donor.responses, strict=True):
        own["choice"] = "left" if theirs["choice"] == "right" else "right"
    partner.play()
    own, theirs = (trials_of(engine, name_of(each)) for each in (partner, donor))
    assert [t["points"] for t in own] == [t["points"] for t in theirs]
    assert [t["accuracy"] for t in own] == [1 - t["accuracy"] for t in theirs]


@pytest.mark.slow
def test_holtons_people_can_be_donors(engine, client):
    load(engine, "donors", holton_folder() / "raw")
    study = make_study(engine, short=False, yoking={"study": "donors"})
    recorded = {each.facts.participant: each.data for each in holton_dataset().sessions}
    assert all(
        read_course(study.version.task.settings, d.trials).is_regular for d in recorded.values()
    )
    for seed in range(6):
        partner = Person(client, study, seed=seed).complete().session(engine)
        donor = recorded[partner.yoked_to]
        assert (donor.condition, partner.task.exclusion(donor)) == (partner.condition, None)
        given = shown_to(engine, study, partner.participant)
        assert given == donor.trials.select(*given[0]).to_dicts()
