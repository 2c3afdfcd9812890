"""The words that every task's pages use, and the placing of any word's explanation."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from yoked.tasks.panels import Panel, Term
from yoked.tasks.protocol import AnyTask
from yoked.tasks.twins import Twin

_COUNTS = "two three four five six seven eight nine ten".split()  # noqa: SIM905
_LABEL_KEYS = ("title", "domain", "sort", "labelExpr")

TERMS = (
    Term("Twin", "A model that is trained on one person's trials, and measured as a person is."),
    Term("Pass", "One run of a twin through the trials. A person has only one.", r"pass(es)?\b"),
    Term(
        "As seen",
        "Such a twin learns only from the feedback that its person was shown.",
        r"as[ _]seen|protocol",
    ),
    Term("Diverged", "The twin's weights grew without bound, so it has no measures."),
    Term("Loss", "A network's error, which it learns by making smaller.", r"loss\b"),
    Term(
        "Hidden layer",
        "The units between a network's input and its answer. Their activity shows how the network "
        "represents what it sees.",
        r"hidden (layer|distance|activity)",
    ),
    Term(
        "Held-out trials",
        "Trials whose answers play no part in fitting a model, and on which it is then scored.",
        r"held-out (answer|trial|score|log)",
    ),
    Term(
        "Nats",
        "The unit of a log-likelihood, which says how probable a model found the answers that "
        "were given. Higher is better: 0.1 nats a trial makes a typical answer about 10% likelier.",
        r"nats\b",
    ),
    Term(
        "Baseline",
        "A simple account of the answers that does not learn from feedback. A model that learns "
        "has to beat it.",
    ),
    Term(
        "Posterior mean",
        "The average of the values that a setting could have, each weighted by how well it "
        "explains the person's answers.",
    ),
    Term(
        "Donor and partner",
        "A partner is yoked: they were given exactly the trials of one earlier participant, who "
        "is their donor.",
        r"donor",
    ),
    Term(
        "Adaptive block",
        "A run of trials that was chosen for the person from their earlier answers, by a method "
        "called the policy.",
    ),
    Term(
        "Bayes factor",
        "How many times likelier the data are with an effect than with none. Above 1 it favours an "
        "effect, below 1 it favours none, and from 1/3 to 3 it says little.",
    ),
    Term(
        "Partial η²",
        "The share of the variance that an effect accounts for, once any other effects are set "
        "aside. It overstates the share in a small sample.",
    ),
)


def glossary(task: AnyTask, twins: Sequence[Twin]) -> list[Term]:
    """The task's words, the shared ones and the twins' names. The task may redefine any.

    A study with a group or a phase called `loss` or `baseline` means something else by that word.
    """
    names = " ".join([*task.conditions(), *(phase.name for phase in task.phases())])
    shared = [term for term in TERMS[1:] if not _uses(term).search(names.replace("_", " "))]
    named = {twin.name: [each for each in twins if each.name == twin.name] for twin in twins}
    terms: dict[str, Term] = {}
    for term in (*task.terms(), TERMS[0], *map(_twin_term, named.values()), *shared):
        terms.setdefault(term.name, term)
    return list(terms.values())


def passes_in_words(twin: Twin) -> str:
    """Such as `ten passes`. Empty for a twin that makes one."""
    if (passes := twin.settings.get("passes", 1)) == 1:
        return ""
    return f"{dict(enumerate(_COUNTS, 2)).get(passes, passes)} passes"


def _twin_term(namesakes: Sequence[Twin]) -> Term:
    """What is said of a twin under all of its protocols."""
    twin = namesakes[0]
    sentences = re.split(r"(?<=\.) ", twin.description)
    about = " ".join(s for s in sentences if all(s in each.description for each in namesakes))
    if twin.added:
        about = f"A twin that this study has added, of the model {twin.model}."
    if passes := passes_in_words(twin):
        about += f" It makes {passes}."
    # Much else is fitted, while a name such as `rich` also stands alone.
    pattern = re.escape(twin.name) + (" twin" if twin.fitted else r"\b")
    return Term(twin.label.partition(" (")[0], about, pattern)


def explained(panels: Sequence[Panel], terms: Sequence[Term]) -> list[Panel]:
    """Gives each term to the first panel that uses it.

    Folded panels are opened in any order, so none of them relies on another's explanations.
    """
    left, placed = [term for term in terms if term.meaning], []
    for panel in panels:
        own = _used_in("\n".join(dict.fromkeys(_words(panel))), left)
        placed.append(replace(panel, terms=own))
        if not panel.folded:
            left = [term for term in left if term not in own]
    return placed


def terms_in(texts: Iterable[str], terms: Sequence[Term]) -> list[Term]:
    """For a table or a form that is in no panel."""
    return _used_in("\n".join(texts), [term for term in terms if term.meaning])


def folded(panels: Sequence[Panel], terms: Sequence[Term]) -> list[Panel]:
    """For a page that opens with its first panel alone."""
    return explained([replace(each, folded=at > 0) for at, each in enumerate(panels)], terms)


def unfolded(panels: Sequence[Panel]) -> list[Panel]:
    """For a report, which is read from the top and so explains each term once."""
    terms = dict.fromkeys(term for panel in panels for term in panel.terms)
    first = {term: next(each for each in panels if term in each.terms) for term in terms}
    return [
        replace(each, folded=False, terms=[term for term in each.terms if first[term] is each])
        for each in panels
    ]


def _used_in(text: str, terms: Sequence[Term]) -> list[Term]:
    """With those that their own explanations use."""
    used: set[Term] = set()
    while found := [term for term in terms if term not in used and _uses(term).search(text)]:
        used.update(found)
        text = "\n".join(term.meaning for term in found)
    return [term for term in terms if term in used]


@cache
def _uses(term: Term) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{term.pattern or re.escape(term.name)})", re.IGNORECASE)


def _words(panel: Panel) -> Iterator[str]:
    yield from (panel.title, panel.note, panel.waiting_for)
    yield from (finding.words for finding in panel.findings)
    for figure in panel.figures:
        yield from (figure.title, figure.caption, *_labels(figure.spec))
    for table in panel.tables:
        yield from (table.title, *table.header, *(str(row[0]) for row in table.rows))
    for each in panel.comparisons:
        yield from (each.title, each.published)
        yield "Bayes factor" if each.inference.statistic_name == "t" else "partial η²"


def _labels(part: object, *, shown: bool = False) -> Iterator[str]:
    """The words on a chart's axes, facets and legends."""
    if isinstance(part, dict):
        for key in part.keys() - {"datasets", "config"}:
            yield from _labels(part[key], shown=key in _LABEL_KEYS)
    elif isinstance(part, list | tuple):
        for each in part:
            yield from _labels(each, shown=shown)
    elif shown and isinstance(part, str):
        yield part
