from collections.abc import Mapping
from dataclasses import replace

import pytest
from bs4 import BeautifulSoup

from tests.support.figures import MARKUP, small_analysis, small_dataset
from yoked import api
from yoked.errors import NotFoundError
from yoked.tasks import Panel, Table

MOST_CHARACTERS = 4_000


def reached(value, path, seen):
    """Every object of ours that public attributes lead to, with the first of any collection."""
    if isinstance(value, Mapping | list | tuple) and not hasattr(value, "_fields"):
        items = list(value.values() if isinstance(value, Mapping) else value)
        for each in items[:2]:
            yield from reached(each, f"{path}[…]", seen)
    if not type(value).__module__.startswith("yoked.") or (path, type(value)) in seen:
        return
    seen.add((path, type(value)))
    yield path, value
    if path.count(".") < 4 and not hasattr(value, "settings_model"):
        for name in dir(value):
            if not name.startswith(("_", "model_")) and not callable(each := getattr(value, name)):
                yield from reached(each, f"{path}.{name}", seen)


def too_long(**roots):
    found = (pair for name, root in roots.items() for pair in reached(root, name, set()))
    return {path: size for path, each in found if (size := len(repr(each))) > MOST_CHARACTERS}


@pytest.mark.parametrize("task", ["plants", "seeds"])
def test_everything_that_the_api_reaches_prints_briefly(task):
    dataset, analysis = small_dataset(task), small_analysis(task)
    crowd = replace(dataset, sessions=list(dataset.sessions) * 500)
    assert not too_long(dataset=crowd, analysis=analysis, lessons=api.twin_lessons(dataset, "p0"))
    assert "3,000 sessions" in repr(crowd)
    assert "… and 2,988 more" in repr(crowd.sessions)
    assert "6 sessions, 6 analysed" in repr(analysis)
    assert "simulated" in repr(analysis)
    assert len(repr(analysis)) < 600


@pytest.mark.slow
def test_a_comparison_prints_its_verdict():
    comparison = api.compare(small_dataset("seeds"), models=["delta"])
    assert not too_long(comparison=comparison)
    assert comparison.verdict[:40] in repr(comparison)


def test_what_is_displayed_needs_nothing_else_and_keeps_text_as_text():
    figure = replace(small_analysis("plants").figures["transfer"], title=MARKUP, caption=MARKUP)
    table = Table(name="long", title=MARKUP, header=[MARKUP], rows=[[MARKUP]] * 3_000)
    panel = Panel(name="both", title=MARKUP, note=MARKUP, figures=[figure], tables=[table])
    for shown, images, rows in ((figure, 1, 0), (table, 0, 61), (panel, 1, 61)):
        page = BeautifulSoup(shown._repr_html_(), "html.parser")
        assert MARKUP in page.text
        assert [each["src"][:18] for each in page("img")] == ["data:image/svg+xml"] * images
        assert len(page("tr")) == rows
        assert not page.select("script, link, [onerror]")
    assert "first 60 of 3000" in table._repr_html_()


def test_an_unknown_name_lists_the_known_ones():
    analysis = small_analysis("plants")
    with pytest.raises(NotFoundError, match=r"^Nothing is called 'tranfser'.* summary, "):
        analysis.figures["tranfser"]
    with pytest.raises(KeyError, match="participants, twins, tests"):
        analysis.tables["people"]
