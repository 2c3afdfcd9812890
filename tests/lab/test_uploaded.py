"""An uploaded experiment in the lab, whose displays, keys and breaks are its own."""

import pytest

from tests.support.dashboard import STUDY
from tests.support.datasets import export, table
from tests.support.experiments import make_hosted
from tests.support.hosted import Guest
from tests.support.lab_sessions import LAB, start_in_lab
from yoked.errors import FieldError, YokedError


@pytest.mark.parametrize(
    ("lab", "words"),
    [
        ({"markers": True}, "cannot see an uploaded experiment's displays"),
        ({"photodiode": "top_left"}, "cannot see an uploaded experiment's displays"),
        ({"keys": {"left": "1"}}, "reads its own keys"),
    ],
)
def test_equipment_that_would_do_nothing_is_refused(engine, lab, words):
    with pytest.raises(FieldError, match=words):
        make_hosted(engine, lab=lab)


def test_a_session_runs_and_nothing_promises_breaks_or_bids(engine, client, signed_in, tmp_path):
    study, researcher = make_hosted(engine, lab={"only": True}), signed_in()
    guest = Guest(client, study, token=start_in_lab(engine, client, study).token)
    guest.post("consent", {"agreed": True}).raise_for_status()
    assert not guest.state["script"]["lab"]["experimenter_ends_breaks"]
    guest.go_through([{"rt": 500}])
    assert "As the experiment decides" in researcher.get(LAB).text
    people = table(export(engine, tmp_path / "csv", wait=False), "participants")
    assert people["status", "in_lab"].rows() == [("finished", True)]

    assert "BIDS" not in researcher.get(f"{STUDY}/data").raise_for_status().text
    with pytest.raises(YokedError, match="no format 'bids'"):
        export(engine, tmp_path / "bids", format="bids", wait=False)
