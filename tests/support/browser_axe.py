"""axe's checks for WCAG A and AA, on any Playwright page."""

from pathlib import Path

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
WCAG_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]


def assert_accessible(page):
    assert AXE.exists(), "axe-core is not installed. Run `npm ci`."
    if not page.evaluate("'axe' in window"):
        # Evaluated, because the pages' security policy refuses an added script.
        page.evaluate(AXE.read_text())
    # Every rule is run, but only the violations are written out.
    options = {"runOnly": WCAG_AA, "preload": False, "resultTypes": ["violations"]}
    violations = page.evaluate("async (options) => (await axe.run(options)).violations", options)
    problems = [
        f"{violation['id']}: {node['html']}\n{node['failureSummary']}"
        for violation in violations
        for node in violation["nodes"]
    ]
    assert not problems, "\n".join(problems)
