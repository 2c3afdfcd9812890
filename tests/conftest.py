import gc

# At the usual 700, looking for garbage takes a tenth of the tests' time, and more of the imports'.
gc.set_threshold(50_000, 20, 20)

# Each comes before any that imports it, so that pytest can rewrite its assertions.
pytest_plugins = [
    "tests.support.seeding",
    "tests.support.accounts",
    "tests.support.children",
    "tests.support.database",
    "tests.support.server",
    "tests.support.recruiters",
    "tests.support.browser",
    "tests.support.browser_lab",
    "tests.support.browser_seeds",
]


def pytest_collection_finish():
    """What is imported by now stays, and searching it for garbage would slow every test."""
    gc.freeze()
