"""What an uploaded experiment can reach from its frame."""

import json
from pathlib import Path

import pytest

from tests.hosted.timelines import stored, timeline
from tests.support.accounts import sign_in_page
from tests.support.browser_lab import prolific_link
from tests.support.experiments import CODES, make_hosted
from tests.support.hosted import Visitor

slow = pytest.mark.slow
HERE = Path(__file__).parent


def test_the_experiment_can_reach_nothing_of_ours(engine, server, faulty_browser):
    study = make_hosted(engine, {"index.html": (HERE / "prying.html").read_text()})
    dashboard = faulty_browser.new_page()
    sign_in_page(dashboard, engine, server)
    answered = []
    faulty_browser.on("response", lambda response: answered.append(response.url))
    visitor = Visitor(faulty_browser, server, study).enter()
    [found] = visitor.wait_for(lambda: stored(engine))
    assert found.pop("own file") == "reached"
    assert found.pop("origin") == "null"
    assert len(found) == 14
    assert set(found.values()) == {"refused"}
    assert not [url for url in answered if "prying" in url]

    # Not by going there in the frame either.
    address = visitor.page.frames[1].url
    visitor.page.frames[1].evaluate("() => void (location = '/admin?prying')")
    visitor.sees("crashed")
    assert not [url for url in answered if "prying" in url]

    dashboard.goto(address)
    alone = json.loads(dashboard.locator("output:not(:empty)").inner_text())
    # With no frame around it, its parent is itself.
    assert (alone.pop("origin"), alone.pop("own file"), alone.pop("parent's page")) == (
        "null", "reached", "reached"
    )  # fmt: skip
    assert set(alone.values()) == {"refused"}
    assert not [url for url in answered if "prying" in url]


@slow
def test_an_allowed_host_gives_jspsych_and_learns_of_no_recruiter(
    engine, server, new_browser, other_host
):
    url, asked = other_host
    page = timeline("say('One')")["index.html"].replace('src="lib', f'src="{url}/lib')
    study = make_hosted(
        engine,
        {"index.html": page, "lib/jspsych.css": ""},
        settings={"hosts": [url]},
        recruiter={"name": "prolific", "codes": CODES},
    )
    Visitor(new_browser(), server, study, link=prolific_link()).enter().answer("One", "a").sees(
        "exit_finished"
    )
    assert [{"referer", "cookie"} & headers.keys() for _, headers in asked] == [set(), set()]
