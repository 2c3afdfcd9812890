"""What dashboard tests share: addresses, a form as a browser sends it, and the audit log."""

from html.parser import HTMLParser

from bs4 import BeautifulSoup

from tests.support.studies import query
from yoked.studies.store import get_study

STUDY = "/admin/studies/study"
SETTINGS = f"{STUDY}/settings"


def session_url(person, engine):
    return f"/admin/studies/{person.study.slug}/sessions/{person.session(engine).id}"


def latest(engine, slug="study"):
    with engine.connect() as connection:
        return get_study(connection, slug)


def audited(engine, action):
    sql = "SELECT actor, detail FROM audit_log WHERE action = :action ORDER BY id"
    return [tuple(row) for row in query(engine, sql, action=action)]


class _Controls(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self.invalid = {}, set()
        self.inside, self.name, self.text = False, None, None

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "form":
            self.inside = attributes.get("id") == "study-form"
        name = attributes.get("name")
        if not self.inside or "ROW" in f"{name}{attributes.get('value')}":
            return
        if "aria-invalid" in attributes:
            self.invalid.add(name)
        unticked = attributes.get("type") in ("checkbox", "radio") and "checked" not in attributes
        if tag == "input" and name and not unticked:
            self.values.setdefault(name, []).append(attributes.get("value", ""))
        elif tag in ("select", "textarea"):
            self.name, self.text = name, "" if tag == "textarea" else None
        elif tag == "option" and "selected" in attributes and self.name:
            self.values[self.name] = [attributes["value"]]

    def handle_data(self, data):
        if self.text is not None:
            self.text += data

    def handle_endtag(self, tag):
        if tag == "textarea" and self.name:
            self.values[self.name] = [self.text.removeprefix("\n").replace("\n", "\r\n")]
        if tag in ("select", "textarea"):
            self.name = self.text = None


def form_on(reply):
    """The settings form: `.values` is what a browser would send, `.invalid` what is marked."""
    controls = _Controls()
    controls.feed(reply.text)
    return controls


def save(client, changes=None, *, page=None):
    """Sends the settings form, from `page` or from a fresh one."""
    values = form_on(page or client.get(SETTINGS)).values
    return client.post(SETTINGS, data=values | (changes or {}))


def fields_of(page, action):
    """The hidden fields of the page's form whose address ends in `action`, with its key."""
    forms = BeautifulSoup(page.text, "html.parser").select("form[method=post]")
    form = next(form for form in forms if form.get("action", "").endswith(action))
    return {field["name"]: field.get("value", "") for field in form.select("input[type=hidden]")}
