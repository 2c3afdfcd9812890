"""Trouble between a browser and the server."""

import random

UPLOADS = "**/api/session/trials"
FINISH = "**/api/session/finish"
API = "**/api/**"


class Gate:
    """Holds back the matching requests until it is opened."""

    def __init__(self, browser, pattern):
        self.held, self.shut = [], True
        browser.route(pattern, self._arrive)

    def _arrive(self, route):
        if self.shut:
            self.held.append(route)
        else:
            route.continue_()

    def open(self):
        self.shut = False
        for route in self.held:
            route.continue_()


def commit_but_drop_reply(route):
    route.fetch(max_redirects=0)
    route.abort("connectionreset")


def drop_first_replies(browser, pattern):
    """Each distinct request is carried out by the server, and at first seems to have failed."""
    seen = set()

    def handle(route):
        request = (route.request.url, route.request.post_data)
        if request in seen:
            route.continue_()
        else:
            seen.add(request)
            commit_but_drop_reply(route)

    browser.route(pattern, handle)
    return seen


def fail_a_third(browser, pattern, *, seed, hanging):
    """Gives the faults dealt so far. At most one request hangs, as each costs a timeout."""
    faults = {
        "500": lambda route: route.fulfill(status=500, body="Internal Server Error"),
        "429": lambda route: route.fulfill(status=429, json={"detail": "Too many requests."}),
        "reset": lambda route: route.abort("connectionreset"),
        "lost reply": commit_but_drop_reply,
        "login page": lambda route: route.fulfill(content_type="text/html", body="<h1>Wi-Fi</h1>"),
        "hang": lambda route: None,
    }
    dice, dealt = random.Random(seed), []

    def handle(route):
        if dice.random() >= 1 / 3:
            return route.continue_()
        hangs = hanging and "hang" not in dealt and route.request.url.endswith("/trials")
        dealt.append("hang" if hangs else dice.choice([name for name in faults if name != "hang"]))
        return faults[dealt[-1]](route)

    browser.route(pattern, handle)
    return dealt
