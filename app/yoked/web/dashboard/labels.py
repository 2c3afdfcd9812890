"""Names from the code, as the dashboard writes them."""

from markupsafe import Markup, escape

from yoked.printing import capitalised
from yoked.tasks.protocol import AnyTask

_UNITS = {"deg": "°", "ms": "ms", "rad": "rad", "minutes": "minutes", "percent": "%", "px": "px"}
_INITIALS = ("rt", "rsa", "id", "url", "api")


def label(name: str) -> str:
    """`rule_min_deg` is “Rule min (°)”, and `blocks_a` is “Blocks A”."""
    words = [
        word.upper() if len(word) == 1 or word in _INITIALS else word for word in name.split("_")
    ]
    unit = f" ({_UNITS[words.pop()]})" if len(words) > 1 and words[-1] in _UNITS else ""
    text = " ".join(words)
    return capitalised(text) + unit


def ticked(description: str) -> Markup:
    """A field's description, with what stands in backticks as code."""
    parts = enumerate(description.split("`"))
    return Markup().join(Markup("<code>%s</code>") % p if n % 2 else escape(p) for n, p in parts)


def current_phase(task: AnyTask, trials: int) -> str:
    """Where someone is after this many trials."""
    ahead = (
        p.name for p, end in zip(task.phases(), task.phase_ends(), strict=True) if trials < end
    )
    name = next(ahead, "questionnaire")
    return f"Phase {label(name)}" if len(name) == 1 else label(name)
