"""A person at a browser, on the screens that every task shares."""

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
        self.button(text_key).click()
        return self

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
            self.page.keyboard.press("Enter")
        return self

    def practise(self):
        return self

    def pick(self, key, option):
        self.page.locator(f"input[name='{key}'][value='{option}']").check()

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
        self.page.keyboard.press("Enter")
        return self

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
                indexedDB.open("yoked").onsuccess = ({target}) => {
                    const keys = target.result.transaction("records").objectStore("records");
                    keys.getAllKeys().onsuccess = (event) => resolve(event.target.result);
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
