"""Every dashboard page in a phone's window. The text inside figures has tests of its own."""

import pytest
from fastapi.routing import iter_route_contexts

from tests.support.accounts import api_token, sign_in_page
from tests.support.dashboard import session_url
from tests.support.experiments import experiment, make_hosted
from tests.support.foresight import quick_study, start_designs
from tests.support.recruiters import press
from tests.support.studies import Person, catch_up, make_study
from tests.support.sweeps import start

pytestmark = pytest.mark.slow

WIDTH = 390
LONG = "a_long_name_with_nowhere_to_break_" + "x" * 25
FAULTS = """(width) => {
  for (const each of document.querySelectorAll("details")) each.open = true;
  const { scrollWidth } = document.documentElement;
  const faults = scrollWidth > width ? [`${scrollWidth} px wide`] : [];
  for (const each of document.querySelectorAll("body *:not(svg *)")) {
    const hasText = [...each.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
    const size = parseFloat(getComputedStyle(each).fontSize);
    const shown = each.checkVisibility();
    if (shown && hasText && size < 10) faults.push(`${size} px: ${each.textContent.slice(0, 40)}`);
    // A part can stick out of its card and still end inside the window.
    if (shown && each.matches(".card:not(.scroll)") && each.scrollWidth > each.clientWidth + 1)
      faults.push(`a card overflows: ${each.innerText.slice(0, 40)}`);
  }
  return faults;
}"""


@pytest.fixture
def config(config, prolific):
    return prolific.configure(config)


@pytest.fixture
def paths(engine, client, signed_in, prolific, sona):
    """The address of every page, in a study that has something on each, and in emptier ones."""
    admin = signed_in("admin")
    study = quick_study(
        engine,
        title=LONG,
        recruiter={"name": "prolific", "codes": {"finished": "C0MPLETE"}},
        pay={"reward": "3.00", "bonus_per_point": "0.10", "bonus_cap": "0.50"},
    )
    designs = start_designs(engine, study)
    person = Person(client, study, link=prolific.send("5f" * 12)).complete()
    seeds = Person(client, make_study(engine, task="seeds", slug=LONG)).complete()
    for_credit = {"name": "sona", "sona_credit_url": sona.credit_url()}
    credited = make_study(engine, slug="sona", recruiter=for_credit)
    Person(client, credited, link={"survey_code": "1234"}).complete()
    catch_up(engine)
    admin.post("/admin/studies/study/recruitment/reconcile").raise_for_status()
    batch = press(admin, "list").url.path.rpartition("/")[2]
    make_hosted(engine, experiment(""), slug="uploaded")
    make_study(engine, slug="empty", status="draft", recruiter={"name": "prolific"})
    api_token(engine, "viewer")
    table = {"files": ("trials.csv", "person,trial,shown,choice\n1,1,a,x\n1,2,b,y\n2,1,a,y\n")}
    held = admin.post("/admin/import", data={"slug": "table"}, files=table).url.path
    values = {
        "session_id": person.session(engine).id,
        "batch_id": batch,
        "key": held.rpartition("/")[2],
    }
    sweep = start(engine, study, learning_rate=[0.01, 0.1])
    queries = {"edit": "?twin=live", "confirm": "?action=approve", "welcome": None}
    found = [session_url(seeds, engine), admin.post("/admin/demonstration").url.path]
    found += [f"/admin/studies/empty{page}" for page in ("", "/recruitment", "/results", "/data")]
    found += [f"/admin/studies/{slug}/recruitment" for slug in ("sona", LONG)]
    for route in iter_route_contexts(client.app.routes):
        path, last = route.path, route.path.rpartition("/")[2]
        is_page = (route.name or "").endswith("_page") and "GET" in route.methods
        if is_page and path.startswith("/admin") and queries.get(last, "") is not None:
            slug = "uploaded" if "/experiment" in path else "empty" if last == "draft" else "study"
            sweep_id = designs.id if "design-sweeps" in path else sweep.id
            found.append(
                path.format(slug=slug, sweep_id=sweep_id, **values) + queries.get(last, "")
            )
    return found


def test_no_page_overflows_a_phone_or_has_text_under_10_px(new_browser, engine, server, paths):
    assert len(paths) > 35
    window = new_browser(base_url=server, viewport={"width": WIDTH, "height": 740})
    page = sign_in_page(window.new_page(), engine, server, "admin")
    faults = {}
    for path in paths:
        assert page.goto(path).ok, path
        if "/sessions/" in path or path.endswith("/results"):
            page.wait_for_selector(".result-panel")
        faults[path] = page.evaluate(FAULTS, WIDTH)
    assert {path: found for path, found in faults.items() if found} == {}
