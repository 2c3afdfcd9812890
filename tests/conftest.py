pytest_plugins = [
    "tests.support.accounts",
    "tests.support.database",
    "tests.support.recruiters",
    "tests.support.server",
    "tests.support.browser",
    "tests.support.browser_lab",
]
