"""A study's tabs, in the order of a researcher's work, and the pages under each."""

from collections.abc import Callable
from dataclasses import dataclass

from yoked.accounts.roles import Account, Role
from yoked.tasks.protocol import AnyTask


@dataclass(frozen=True)
class Page:
    title: str
    path: str
    """What follows the study's own address."""
    role: Role = "viewer"
    suits: Callable[[AnyTask], bool] = lambda _: True


TABS: dict[str, tuple[Page, ...]] = {
    "Design": (
        Page("Settings", "/settings"),
        Page("Experiment", "/experiment", suits=lambda task: task.open_ended),
        Page("Twins", "/twins", suits=lambda task: task.has_lessons),
        Page("Preview and simulate", "/try", "researcher", lambda task: task.playable),
    ),
    "Plan": (
        Page("Sample and design", "/planning"),
        Page("Design sweeps", "/design-sweeps", suits=lambda task: task.has_lessons),
        Page("Frozen predictions", "/predictions"),
    ),
    "Collect": (
        Page("Monitor", ""),
        Page("Recruitment", "/recruitment", "researcher", lambda task: task.playable),
        Page("Lab", "/lab", "researcher", lambda task: task.playable),
    ),
    "Analyse": (
        Page("Results", "/results"),
        Page("Compare", "/comparison", suits=lambda task: task.has_lessons),
        Page("Twin sweeps", "/sweeps", suits=lambda task: task.has_lessons),
    ),
    "Export": (Page("Data", "/data"),),
}


def tabs_for(account: Account, task: AnyTask) -> dict[str, list[Page]]:
    """Each tab's pages that this account may open. A tab leads to the first of them."""
    return {
        title: [page for page in pages if account.may(page.role) and page.suits(task)]
        for title, pages in TABS.items()
    }
