"""The system's Firefox, behind the few Playwright calls that the page objects make."""

import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.by import By

from tests.support.browser import PATIENCE_MS

_KEYS = {"Enter": Keys.ENTER, "ArrowLeft": Keys.ARROW_LEFT}


class FirefoxPage:
    def __init__(self, driver):
        self.driver = driver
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
            evaluate_all=lambda function: self.evaluate(function, elements),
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
    options.binary_location = shutil.which("firefox-esr") or pytest.skip("no firefox-esr on PATH")
    options.add_argument("--headless")
    # Every name leads to this machine, so nothing is fetched from elsewhere.
    options.set_preference("network.dns.forceResolve", "127.0.0.1")
    driver_path = shutil.which("geckodriver") or pytest.skip("no geckodriver on PATH")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver_path)) as driver:
        driver.set_script_timeout(2 * PATIENCE_MS / 1000)
        yield FirefoxPage(driver)
