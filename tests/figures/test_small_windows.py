import re

import pytest
from playwright.sync_api import expect

from tests.support.accounts import sign_in_page
from tests.support.browser_axe import assert_accessible
from tests.support.figures import assert_figures_fit, awkward_figures, small_dataset, svg_measures
from tests.support.studies import catch_up, query
from yoked.datasets.importing import import_dataset
from yoked.reports.markup import panels_payload
from yoked.reports.report import report_html
from yoked.tasks import Panel

PHONE, DESK = {"width": 390, "height": 800}, {"width": 1280, "height": 800}
STUDY = "/admin/studies/study"


def with_study(engine, task):
    with engine.begin() as connection:
        import_dataset(connection, slug="study", dataset=small_dataset(task))
    catch_up(engine)


def widest(page):
    return page.evaluate(
        "Math.max(...[...document.querySelectorAll('[data-figure] svg')].map((s) => s.clientWidth))"
    )


def test_figures_of_any_shape_follow_the_window(engine, server, new_browser):
    page = sign_in_page(new_browser().new_page(), engine, server)
    page.set_viewport_size(PHONE)
    page.goto(f"{server}/admin")
    panel = Panel(name="all", title="All", figures=list(awkward_figures().values()))
    page.evaluate(
        """async (panels) => {
          const styles = { rel: "stylesheet", href: "/static/dashboard/panels.css" };
          const link = Object.assign(document.createElement("link"), styles);
          document.head.append(link);
          await new Promise((resolve) => (link.onload = link.onerror = resolve));
          const { showPanels } = await import("/static/dashboard/panels.js");
          await showPanels(document.querySelector("main"), panels);
        }""",
        panels_payload([panel]),
    )
    assert_figures_fit(page)
    page.set_viewport_size(DESK)
    plain = page.locator("[data-figure=own-plain] svg")
    expect(plain).to_have_attribute("width", re.compile("^[78]..$"), timeout=30_000)
    assert_figures_fit(page)


@pytest.mark.slow
def test_a_report_fits_any_window_with_no_script(new_browser):
    page = new_browser().new_page()
    panel = Panel(name="all", title="All", figures=list(awkward_figures().values()))
    page.set_content(report_html(title="A report", panels=[panel]))
    for width, least in ((390, 280), (800, 600), (1280, 900)):
        page.set_viewport_size({"width": width, "height": 800})
        assert_figures_fit(page)
        assert widest(page) > least


@pytest.mark.slow
@pytest.mark.parametrize("task", ["plants", "seeds"])
def test_results_and_sessions_fit_a_phone(task, engine, server, new_browser):
    with_study(engine, task)
    [(session,)] = query(engine, "SELECT id FROM sessions WHERE participant = 'p1'")
    page = sign_in_page(new_browser().new_page(), engine, server)
    page.set_viewport_size(PHONE)
    for path in (f"sessions/{session}", "results?simulated=true"):
        page.goto(f"{server}{STUDY}/{path}")
        page.wait_for_selector("[data-drawn]")
        assert_figures_fit(page)
        # A value that is cut short reads as another value.
        for cell in page.locator(".measures td:nth-child(2)").all():
            assert cell.evaluate(
                "td => td.offsetLeft + td.offsetWidth <= td.closest('.scroll').clientWidth"
            )


@pytest.mark.slow
def test_a_figure_is_downloaded_at_a_typed_width(engine, server, new_browser):
    with_study(engine, "plants")
    page = sign_in_page(new_browser().new_page(), engine, server)
    page.goto(f"{server}{STUDY}/results?simulated=true")
    summary = page.locator("#panel-summary")
    field, link = summary.get_by_label("at a width of"), summary.get_by_text("SVG", exact=True)
    field.fill("21")
    link.click()
    expect(page.locator("#activity")).to_contain_text("does not fit in 21 mm")
    field.fill("114")
    # The page is drawn again meanwhile.
    words = summary.inner_text()
    query(engine, "UPDATE sessions SET status = 'withdrawn' WHERE participant = 'p0'")
    expect(summary).not_to_have_text(words, use_inner_text=True)
    expect(field).to_be_focused()
    expect(field).to_have_value("114")
    with page.expect_download() as download:
        link.click()
    assert download.value.suggested_filename.endswith("summary-114mm.svg")
    assert svg_measures(download.value.path().read_bytes())[0] == 114
    assert_accessible(page)
