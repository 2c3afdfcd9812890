"""A person at a browser, on the screens that every task shares."""

import time
from functools import cached_property
from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.support.browser import PATIENCE_MS

# Checked on every frame. Playwright's own waits poll too slowly for hundreds of trials.
_UNTIL = """async () => {
    const deadline = performance.now() + %d;
    while (performance.now() < deadline) {
        const found = (%s);
        if (found) return found;
        await new Promise(requestAnimationFrame);
    }
    throw new Error(`Waited in vain on: ${document.body.innerText}`);
}"""

# A headless tab is never really hidden.
_SET_HIDDEN = """(hidden) => {
    Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
}"""

_IN_VIEW = """(selector) => {
    const all = [...document.querySelectorAll(selector)];
    return all.length > 0 && all.every((element) => {
        const {left, top, right, bottom} = element.getBoundingClientRect();
        const inside = left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
        const onTop = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
        return inside && element.contains(onTop);
    });
}"""


class Participant:
    """One tab. A subclass plays a task: it gives `practise`, and ways to answer trials."""

    def __init__(self, browser, server, study, *, link=None):
        self.browser, self.study = browser, study
        self.url = f"{server}/s/{study.slug}" + (f"?{urlencode(link)}" if link else "")
        self.texts = study.version.texts
        self.page = browser.new_page()

    def open(self, url=None):
        self.page.goto(url or self.url)
        return self

    def reload(self):
        self.page.reload()
        return self

    def until(self, expression):
        """The JavaScript expression's first true value."""
        return self.page.evaluate(_UNTIL % (PATIENCE_MS, expression))

    def sees(self, screen):
        self.until(f"document.querySelector('main[data-screen={screen}]') !== null")
        return self

    @property
    def screen(self):
        return self.page.locator("main").get_attribute("data-screen")

    def reads(self, words):
        expect(self.page.locator("body")).to_contain_text(words, use_inner_text=True)
        return self

    def button(self, text_key):
        return self.page.get_by_role("button", name=self.texts[text_key], exact=True)

    def press(self, text_key):
        self.pause().button(text_key).click()
        return self

    def pause(self):
        """Stands in for the half second that parts two presses from a double press."""
        self.page.keyboard.press("Shift")
        return self

    def go_on(self):
        self.pause().page.keyboard.press("Enter")
        return self

    def leave_interlude(self):
        self.go_on().until("document.querySelector('[data-screen=interlude]') === null")

    def lose_focus(self):
        self.page.evaluate("() => dispatchEvent(new Event('blur'))")
        return self

    def press_twice(self, key, *, gap_ms=150):
        """The browser is told when each came, so a busy machine cannot spread them out."""
        for stamp in self._stamps(gap_ms):
            for kind in ("keyDown", "keyUp"):
                event = {"type": kind, "key": key, "text": "\r" * (key == "Enter"), **stamp}
                self._devtools.send("Input.dispatchKeyEvent", event)
        return self

    def click_twice(self, text_key, *, gap_ms=200, pause=True):
        if pause:
            self.pause()
        self.button(text_key).scroll_into_view_if_needed()
        box = self.button(text_key).bounding_box()
        spot = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for count, stamp in enumerate(self._stamps(gap_ms), 1):
            for kind in ("mousePressed", "mouseReleased"):
                event = {"type": kind, "button": "left", "clickCount": count, **spot, **stamp}
                self._devtools.send("Input.dispatchMouseEvent", event)
        return self

    def touch(self, kind, element=None):
        box = element and element.bounding_box()
        points = [{"x": box["x"] + 20, "y": box["y"] + 20}] if box else []
        self._devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def type_with_layout(self, *, key, code):
        for kind in ("keyDown", "keyUp"):
            self._devtools.send("Input.dispatchKeyEvent", {"type": kind, "key": key, "code": code})

    @cached_property
    def _devtools(self):
        return self.browser.new_cdp_session(self.page)

    def _stamps(self, gap_ms):
        first = time.time() + 0.01
        for at in (first, first + gap_ms / 1000):
            self.page.wait_for_timeout(1000 * max(0, at - time.time()))
            yield {"timestamp": at}

    def in_view(self, selector):
        """Whether all that match are wholly inside the window, with nothing on top of them."""
        return self.page.evaluate(_IN_VIEW, selector)

    def hide_tab(self):
        self.page.evaluate(_SET_HIDDEN, True)

    def show_tab(self):
        self.page.evaluate(_SET_HIDDEN, False)

    def go_offline(self):
        self.browser.set_offline(True)

    def go_online(self):
        self.browser.set_offline(False)

    def consent(self):
        return self.sees("consent").press("consent_agree")

    def read_instructions(self):
        self.sees("instructions")
        while self.screen == "instructions":
            self.go_on()
        return self

    def practise(self):
        return self

    def pick(self, key, option):
        self.pause().page.locator(f"input[name='{key}'][value='{option}']").check()

    def answer_checks(self, *, rightly=True):
        self.sees("check")
        for check in self.study.version.task.checks:
            wrong = next(option for option in check.options if option != check.correct)
            self.pick(check.key, check.correct if rightly else wrong)
        return self.press("check_submit")

    def begin(self):
        """From the consent page to the first trial."""
        self.consent().read_instructions().practise().answer_checks()
        return self.sees("ready").press("ready_start")

    def take_over(self, person):
        """Carry on, by a researcher's link, a session that a `Person` began over HTTP."""
        self.open(f"{self.url}#token={person.token}")
        self.until("document.querySelector('[data-screen=ready], [data-screen=resume]') !== null")
        return self.go_on()

    def say_same_person(self):
        return self.sees("same_person").press("same_person_yes")

    def carry_on(self):
        return self.sees("resume").press("continue")

    def fill_questionnaire(self, **typed):
        self.sees("questionnaire")
        for question in self.study.version.task.questions:
            self.pick(question.key, question.options[0])
        for key, words in typed.items():
            self.page.locator(f"[name='{key}']").fill(words)
        return self.press("questionnaire_submit")

    def withdraw(self):
        return self.press("withdraw").press("withdraw_confirm")

    @property
    def code(self):
        """The code on the page, if there is one."""
        codes = self.page.locator(".way-back code").all_inner_texts()
        return codes[0] if codes else None

    @property
    def points(self):
        return int(self.page.locator(".points strong").text_content().replace(",", ""))

    def stored(self):
        """The keys of all that this browser keeps."""
        return self.page.evaluate(
            """() => new Promise((resolve) => {
                const quick = Object.keys(localStorage).map((key) => key.replace("yoked/", ""));
                indexedDB.open("yoked").onsuccess = ({target}) => {
                    const keys = target.result.transaction("records").objectStore("records");
                    keys.getAllKeys().onsuccess = (event) =>
                        resolve([...new Set([...quick, ...event.target.result])]);
                };
            })"""
        )

    def wait_for(self, condition):
        """The condition's first true value. Unlike a plain sleep, this lets routes be served."""
        for _ in range(PATIENCE_MS // 50):
            if result := condition():
                return result
            self.page.wait_for_timeout(50)
        raise AssertionError("waited in vain")
