"""The way round a study."""

import pytest
from bs4 import BeautifulSoup

from tests.support.dashboard import STUDY
from tests.support.studies import make_study

FOR_VIEWERS = {
    "Design": ["Settings", "Twins"],
    "Plan": ["Sample and design", "Design sweeps", "Frozen predictions"],
    "Collect": [],
    "Analyse": ["Results", "Compare", "Twin sweeps"],
    "Export": [],
}
FOR_RESEARCHERS = FOR_VIEWERS | {
    "Design": ["Settings", "Twins", "Preview and simulate"],
    "Collect": ["Monitor", "Recruitment", "Lab"],
}


@pytest.mark.parametrize(
    ("role", "expected"), [("viewer", FOR_VIEWERS), ("researcher", FOR_RESEARCHERS)]
)
def test_each_role_is_led_to_its_own_pages_and_shown_where_it_is(engine, signed_in, role, expected):
    make_study(engine)
    client = signed_in(role)

    def visit(address):
        return BeautifulSoup(client.get(address).raise_for_status().text, "html.parser")

    found = {}
    for tab in visit(STUDY).select(".tabs a"):
        links = visit(tab["href"]).select(".tab-pages a")
        found[tab.text] = [link.text for link in links]
        for link in links:
            here = visit(link["href"]).select(":is(.tabs, .tab-pages) [aria-current]")
            assert [each.text for each in here] == [tab.text, link.text]
    assert list(found.items()) == list(expected.items())
