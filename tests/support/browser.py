"""The system's Chromium, and browsers in it that share nothing with each other."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 60_000
LAPTOP = {"viewport": {"width": 1280, "height": 720}}
TABLET = {"viewport": {"width": 820, "height": 1100}, "has_touch": True, "is_mobile": True}
PHONE = {"viewport": {"width": 380, "height": 740}, "has_touch": True, "is_mobile": True}

# The first is the same engine without a window round it, which halves the cost of a new tab.
_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")

# Drawing an address bar and a spare tab for each context would double the cost of a short test.
_UNSEEN = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,SpareRendererForSitePerProcess"
)
# Chromium reads only the last such list, so this repeats Playwright's own.
_OFF_FOR_PLAYWRIGHT = (
    "AimEnabled,AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,"
    "DestroyProfileOnBrowserClose,HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,LensOverlay,"
    "MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,PreconnectToSearch,"
    "SuppressFullscreenFromUnfocusedView,ThirdPartyStoragePartitioning"
)

expect.set_options(timeout=PATIENCE_MS)


# Not for the whole run: Playwright holds the thread's event loop, which other tests need.
@pytest.fixture(scope="module")
def chromium():
    found = filter(None, map(shutil.which, _PROGRAMS))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            # Without one on the PATH, this is the browser of `playwright install chromium`.
            executable_path=next(found, None),
            args=[
                # No name resolves, so no test can reach a real recruiter.
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
                f"--disable-features={_UNSEEN},{_OFF_FOR_PLAYWRIGHT}",
            ],
        )
        yield browser
        browser.close()


@pytest.fixture
def new_browser(chromium):
    """Gives a Playwright context. A script error or a policy violation in it fails the test."""
    contexts, faults = [], []

    def note_violation(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def make(**options):
        context = chromium.new_context(**LAPTOP | options)
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda event: faults.append(repr(event.error)))
        context.on("console", note_violation)
        contexts.append(context)
        return context

    yield make
    for context in contexts:
        context.close()
    assert not faults
