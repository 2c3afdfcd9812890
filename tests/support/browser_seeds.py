"""A person who plays the seed game, and a screen whose frames a test draws one by one."""

import pytest

from tests.support.browser import PATIENCE_MS
from tests.support.browser_participant import Participant
from tests.support.studies import Person, make_study, query
from yoked.tasks.seeds.columns import SeedTrial

QUICK = {"fixation_ms": 20, "seed_ms": 50, "feedback_ms": 50, "response_limit_ms": 60_000}

_AWAITED = """(() => {
    const view = document.querySelector("[data-display=features], [data-display=navigation]");
    const index = Number(document.querySelector(".stage")?.dataset.trial);
    if (view && index !== %d) return {index, display: view.dataset.display};
    return document.querySelector("[data-screen=interlude]") && {display: "interlude"};
})()"""

_OPACITIES = "(groups) => groups.map((group) => Number(group.getAttribute('opacity')))"

# An event is stamped a little after the frame, so a response time shows which of the two it used.
EVENT_LAG_MS = 3
PRACTICE_PAIRS = 2
_MANUAL_SCREEN = """([frameMs, eventLagMs]) => {
    let nowMs = Math.ceil(performance.now());
    let waiting = [];
    performance.now = () => nowMs;
    Object.defineProperty(Event.prototype, "timeStamp", {get: () => nowMs + eventLagMs});
    window.requestAnimationFrame = (callback) => waiting.push(callback);
    window.drawFrame = async (skipped = 0) => {
        nowMs += frameMs * (1 + skipped);
        const due = waiting;
        waiting = [];
        for (const callback of [...due, () => {}]) {
            await scheduler.postTask(() => callback(nowMs));
        }
    };
}"""

_DRAW_UNTIL = """async ([selector, patienceMs]) => {
    const deadline = Date.now() + patienceMs;
    do {
        if (Date.now() > deadline) throw new Error(`Waited in vain for ${selector}`);
        await drawFrame();
    } while (!document.querySelector(selector));
}"""


class ManualScreen:
    """Takes over the page's frames and clock, so that time passes only when the test says so."""

    def __init__(self, page, *, refresh_hz):
        self.page = page
        page.evaluate(_MANUAL_SCREEN, [1000 / refresh_hz, EVENT_LAG_MS])

    def draw(self, frames):
        self.page.evaluate("async (frames) => { while (frames--) await drawFrame(); }", frames)

    def drop(self, frames):
        self.page.evaluate("(frames) => drawFrame(frames)", frames)

    def draw_until(self, name):
        """Stops on the next frame that shows a display or a screen."""
        selector = f"[data-display={name}], [data-screen={name}]"
        self.page.evaluate(_DRAW_UNTIL, [selector, PATIENCE_MS])


class SeedPlayer(Participant):
    _answered = -1

    @property
    def display(self):
        return self.page.locator(".view").get_attribute("data-display")

    def sees_display(self, name):
        self.until(f"document.querySelector('.view[data-display={name}]') !== null")
        return self

    def opacities(self):
        return self.page.locator(".view g[opacity]").evaluate_all(_OPACITIES)

    def judge_pair(self, *, rightly=True):
        left, right = self.sees_display("pair").opacities()
        self.page.keyboard.press("f" if (left > right) == rightly else "j")
        self.until("document.querySelector('.pair') === null")

    def read_instructions(self):
        if pairs := self.study.version.task.settings.opacity_check_pairs:
            self.sees("opacity_check").go_on()
            for _ in range(PRACTICE_PAIRS + pairs):
                self.judge_pair()
        return super().read_instructions()

    def practise(self):
        if trials := self.study.version.task.settings.practice_trials:
            self.sees("practice_start").go_on()
            for number in range(1, trials + 1):
                self.until(f"document.querySelector('h1')?.textContent.includes('{number} of')")
                self.sees_display("features").page.keyboard.press("f")
        return self

    def question(self):
        """Goes on past any break to the next question, and gives its `index` and `display`."""
        while (found := self.until(_AWAITED % self._answered))["display"] == "interlude":
            self.leave_interlude()
        self._answered = found["index"]
        return found

    def answer_button(self, outcome):
        return self.page.locator(f"[data-answer={outcome}]")

    def predict(self, outcome):
        """With the key that is written on the answer."""
        self.page.keyboard.press(self.answer_button(outcome).locator("kbd").text_content().lower())


def stored_trials(player, engine, count):
    sql = "SELECT data FROM trials ORDER BY trial_index"
    player.wait_for(lambda: len(query(engine, sql)) >= count)
    return [SeedTrial(**row.data).model_dump() for row in query(engine, sql)]


def schedule(engine):
    return query(engine, "SELECT steps FROM schedules")[0].steps


@pytest.fixture
def seated(engine, client, server, new_browser):
    """Gives a player who has passed the checks, on the page before the first unanswered trial."""

    def seat(*, settings=None, answered=0, device=None, **fields):
        study = make_study(engine, task="seeds", settings=settings, **fields)
        person = Person(client, study).start().play(stop=answered)
        player = SeedPlayer(new_browser(**device or {}), server, study)
        return player.take_over(person).sees("interlude")

    return seat


def start(player, *, refresh_hz=60):
    screen = ManualScreen(player.page, refresh_hz=refresh_hz)
    player.go_on()
    screen.draw_until("fixation")
    return screen
