"""A person who plays the plant game."""

import math

from tests.support.browser_participant import Participant

RING_SHARE = 0.84

_OPEN_QUESTION = """(() => {
    const dial = document.querySelector(".dial:has(button:not([hidden]))");
    const onset = document.querySelector(".onset:not(:has(.chosen))");
    const index = Number(document.querySelector(".stage")?.dataset.trial);
    if (dial) return {index, box: dial.getBoundingClientRect().toJSON()};
    if (onset && index !== %s) return {index};
    return document.querySelector("[data-screen=interlude]") && {interlude: true};
})()"""


def angle_for(index):
    """Different on every trial, so that a stored answer shows which trial it was given on."""
    return (0.3 + 2.4 * index) % math.tau


class PlantPlayer(Participant):
    _last_onset_index = -1

    def question(self):
        """Waits for a question, and gives its `index` and, on the dial, its `box`."""
        while (found := self.until(_OPEN_QUESTION % self._last_onset_index)).get("interlude"):
            self.leave_interlude()
        return found

    def spot(self, angle_rad, box=None):
        box = box or self.question()["box"]
        radius = RING_SHARE * box["width"] / 2
        return (
            box["x"] + box["width"] / 2 + radius * math.sin(angle_rad),
            box["y"] + box["height"] / 2 - radius * math.cos(angle_rad),
        )

    def place(self, angle_rad):
        self.pause().page.mouse.click(*self.spot(angle_rad))
        return self

    def confirm(self):
        self.page.keyboard.press("Enter")
        return self

    def practise(self):
        self.sees("practice")
        for _ in range(3):
            self.place(1).confirm()
        return self

    def play(self, trials, *, aim=angle_for):
        self.pause()
        for _ in range(trials):
            question = self.question()
            if "box" in question:
                self.page.mouse.click(*self.spot(aim(question["index"]), question["box"]))
                self.confirm()
            else:
                self._last_onset_index = question["index"]
                self.page.keyboard.press("ArrowLeft")
        return self

    def play_to_the_end(self, **options):
        total = self.study.version.task.phase_ends()[-1]
        return self.play(total - self.question()["index"], **options)
