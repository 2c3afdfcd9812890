"""The system's Firefox and WebKit, behind the few Playwright calls that the page objects make."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.by import By

from tests.support.browser import PATIENCE_MS

_KEYS = {"Enter": Keys.ENTER, "ArrowLeft": Keys.ARROW_LEFT, "Shift": Keys.SHIFT}


def program(name):
    return shutil.which(name) or pytest.skip(f"no {name} on PATH")


class DriverPage:
    def __init__(self, driver):
        self.driver = driver
        driver.set_script_timeout(2 * PATIENCE_MS / 1000)
        self.keyboard = SimpleNamespace(press=self._press)
        self.mouse = SimpleNamespace(click=self._click_at)
        self.goto, self.reload = driver.get, driver.refresh

    def new_page(self):
        return self

    def evaluate(self, function, *arguments):
        return self.driver.execute_script(f"return ({function})(...arguments)", *arguments)

    def locator(self, selector):
        return self._wrap(self.driver.find_elements(By.CSS_SELECTOR, selector))

    def get_by_role(self, role, *, name, exact):
        return self._wrap(
            [e for e in self.driver.find_elements(By.TAG_NAME, role) if e.text == name]
        )

    def _wrap(self, elements):
        return SimpleNamespace(
            click=elements[0].click,
            check=elements[0].click,
            get_attribute=elements[0].get_attribute,
            text_content=lambda: elements[0].get_property("textContent"),
            evaluate_all=lambda function: self.evaluate(
                f"(...all) => ({function})(all)", *elements
            ),
            locator=lambda inner: self._wrap(elements[0].find_elements(By.CSS_SELECTOR, inner)),
        )

    def _press(self, key):
        ActionChains(self.driver).send_keys(_KEYS.get(key, key)).perform()

    def _click_at(self, x, y):
        actions = ActionBuilder(self.driver, duration=0)
        actions.pointer_action.move_to_location(round(x), round(y)).click()
        actions.perform()


@contextmanager
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("--headless")
    # Every name leads to this machine, so nothing is fetched from elsewhere.
    options.set_preference("network.dns.forceResolve", "127.0.0.1")
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        yield DriverPage(driver)


@contextmanager
def desktop():
    """The environment for programs on an X server of our own."""
    command = [program("Xvfb"), "-displayfd", "1", "-noreset", "-screen", "0", "1280x900x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield os.environ | {"DISPLAY": f":{server.stdout.readline().strip()}"}
        finally:
            server.terminate()


@contextmanager
def webkit():
    """Safari's engine, in a real window. The page's `environment` leads to its desktop."""
    with desktop() as environment:
        service = webdriver.WebKitGTKService(program("WebKitWebDriver"), env=environment)
        with webdriver.WebKitGTK(service=service) as driver:
            page = DriverPage(driver)
            page.environment = environment
            yield page
