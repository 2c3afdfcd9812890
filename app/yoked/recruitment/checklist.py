"""The mistakes to catch before a study opens."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, get_args
from urllib.parse import urlsplit

from yoked.recruitment.expected import most_visits
from yoked.recruitment.links import (
    RECRUITERS,
    fillable_placeholders,
    unfillable_placeholders,
    way_out,
)
from yoked.recruitment.visit_pay import merged_visits
from yoked.sessions import demonstration
from yoked.studies.pictures import uses_of
from yoked.studies.pilots import PILOT_CONSENT
from yoked.studies.recruiting import Outcome
from yoked.studies.spec import PLACEHOLDER_CONSENT, StudySpec
from yoked.studies.texts import default_texts, page_pictures
from yoked.studies.validation import bind_task
from yoked.studies.versions import targets_of
from yoked.studies.yoking import partner_cells
from yoked.tasks.factors import arms_of, design_of
from yoked.tasks.protocol import AnyTask

Level = Literal["blocks", "warns", "passes"]

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
# A shorter code could be an ordinary word or number.
_SHORTEST_TELLING_CODE = 5
_EXAMPLE_CODE = re.compile(r"CODE-(FINISHED|NO-CONSENT|CHECK|DEVICE|FULL|WITHDRAWN)|X{3,}", re.I)
_RECRUITERS_PLACEHOLDER = re.compile(r"\{\{%\w+%\}\}|%SURVEY_CODE%|survey_code=XXXX")


@dataclass(frozen=True)
class Check:
    name: str
    level: Level
    message: str
    setting: str = ""
    """The path of the setting that puts it right."""


def is_local(public_url: str) -> bool:
    return urlsplit(public_url).hostname in _THIS_MACHINE


def is_example_code(code: str) -> bool:
    return bool(_EXAMPLE_CODE.fullmatch(code))


def run_checklist(spec: StudySpec, *, public_url: str, more: Iterable[Check] = ()) -> list[Check]:
    """The worst come first. `more` are those that need the database."""
    local = is_local(public_url)
    recruited = spec.recruiter.name != "open"
    checks = [
        _consent(spec, recruited=recruited, local=local),
        _address(public_url, recruited=recruited, local=local),
        *(_ways_back(spec) if recruited else ()),
        *_shared_exits(spec),
        *_visit_codes(spec),
        *later_study_checks(spec, bind_task(spec)),
        *_visit_credit(spec),
        *_equal_pay(spec),
        *_like_arms(spec),
        *_public_code(spec),
        *_unfilled(spec),
        *_pictures(spec),
        *_oversights(spec),
        *more,
    ]
    return sorted(checks, key=lambda check: get_args(Level).index(check.level))


def _consent(spec: StudySpec, *, recruited: bool, local: bool) -> Check:
    words = spec.consent.strip()
    level: Level
    if not words or PLACEHOLDER_CONSENT in words:
        level = "warns" if local and not recruited else "blocks"
        problem = "is still the placeholder" if words else "is empty"
    elif demonstration.CONSENT in words:
        level, problem = "blocks", "is the demonstration's, which is for simulated people only"
    elif words == PILOT_CONSENT.strip():
        level, problem = "blocks" if recruited else "warns", "is the pilot's"
    else:
        return Check("consent", "passes", "The consent page has your own text.")
    message = f"The consent page {problem}. Put in the text that your ethics committee approved."
    return Check("consent", level, message, "consent")


def _address(public_url: str, *, recruited: bool, local: bool) -> Check:
    fix = "Set YOKED_PUBLIC_URL to the server's https:// address"
    if local:
        use = (
            "so its link will fail for everyone you recruit"
            if recruited
            else "which suits a trial run"
        )
        message = f"Only this computer can reach the study, {use}. {fix} before you share it."
        return Check("https", "warns", message)
    if public_url.startswith("https:"):
        return Check("https", "passes", f"Participants reach {public_url} over HTTPS.")
    return Check("https", "blocks", f"Without HTTPS, answers travel unprotected. {fix}.")


def _ways_back(spec: StudySpec) -> Iterator[Check]:
    recruiter = RECRUITERS[spec.recruiter.name]
    exits = {outcome: way_out(spec.recruiter, outcome) for outcome in get_args(Outcome)}
    missing = [outcome for outcome, way in exits.items() if not (way.code or way.url)]
    if spec.recruiter.name == "sona" and spec.recruiter.sona_credit_url:
        yield Check("completion", "passes", "Finishers are granted their credit by this server.")
    elif spec.recruiter.name == "sona" and "credit_token=" in (exits["finished"].url or ""):
        message = (
            "Finishers get credit only if they follow their link, which also shows them the "
            "credit token. SONA's server-side completion URL has neither fault."
        )
        yield Check("completion", "warns", message, "recruiter.sona_credit_url")
    elif spec.recruiter.name == "sona":
        level: Level = "warns" if exits["finished"].code else "blocks"
        message = "Finishers get credit only by hand. Enter SONA's server-side completion URL."
        yield Check("completion", level, message, "recruiter.sona_credit_url")
    elif "finished" in missing:
        message = (
            f"Finishers have no way to tell {recruiter.title} that they are done. "
            "Enter the completion code, or the address to return to."
        )
        yield Check("completion", "blocks", message, "recruiter.codes.finished")
    else:
        yield Check("completion", "passes", f"Finishers can report back to {recruiter.title}.")
    if recruiter.submission and not spec.pay.reward:
        message = f"The reward is 0. Enter what {recruiter.title} pays, or no cost can be shown."
        yield Check("reward", "warns", message, "pay.reward")
    if recruiter.submission and (others := [name for name in missing if name != "finished"]):
        message = (
            f"These ways out have no code or address: {', '.join(map(_spoken, others))}. "
            "People who take them will not know how to give up their place."
        )
        yield Check("ways_out", "warns", message, f"recruiter.codes.{others[0]}")


def _shared_exits(spec: StudySpec) -> Iterator[Check]:
    ways = [way_out(spec.recruiter, outcome) for outcome in get_args(Outcome)]
    for first, second in combinations(ways, 2):
        pair = f"“{_spoken(first.outcome)}” and “{_spoken(second.outcome)}”"
        name = f"shared_{first.outcome}_{second.outcome}"
        if first.code and first.code == second.code:
            message = f"The ways out {pair} have the same code. Give each its own."
            yield Check(name, "blocks", message, f"recruiter.codes.{second.outcome}")
        elif (
            first.outcome == "finished"
            and second.url
            and (first.url == second.url or _gives_away(first.code, second.url))
        ):
            message = f"The ways out {pair} both report a completed study. Give each its own link."
            yield Check(name, "blocks", message, f"recruiter.redirects.{second.outcome}")


def _visit_codes(spec: StudySpec) -> Iterator[Check]:
    recruiter, codes = RECRUITERS[spec.recruiter.name], spec.recruiter.visit_codes
    waits, every = most_visits(bind_task(spec)) - 1, [*codes, *spec.recruiter.codes.values()]
    texts = _own_texts(spec).values()
    if recruiter.submission and len(codes) < waits:
        message = (
            f"People cannot tell {recruiter.title} that they have done a visit. Enter a completion "
            f"code for each visit but the last, which makes {waits}."
        )
    elif any(every.count(code) > 1 for code in codes):
        message = "A visit has the same code as another, or as a way out. Give each its own."
    elif any(_gives_away(code, words) for code in codes for words in texts):
        message = "A text holds a visit's code, and anyone with the link can read every text."
    else:
        return
    yield Check("visit_codes", "blocks", message, "recruiter.visit_codes")


def later_study_checks(spec: StudySpec, task: AnyTask) -> Iterator[Check]:
    recruiter, waits = RECRUITERS[spec.recruiter.name], most_visits(task) - 1
    if recruiter.submission and len(set(spec.recruiter.later_study_ids)) < waits:
        message = (
            f"Someone whom {recruiter.title} sends back in another browser would not find their "
            f"session. Enter the ID that {recruiter.title} gave each later visit's study."
        )
        yield Check("later_studies", "blocks", message, "recruiter.later_study_ids")


def _visit_credit(spec: StudySpec) -> Iterator[Check]:
    unreported = spec.recruiter.name == "sona" and not spec.recruiter.sona_credit_url
    if unreported and most_visits(bind_task(spec)) > 1:
        message = "Someone who does only the first visit would get no credit. Enter the credit URL."
        yield Check("visit_credit", "blocks", message, "recruiter.sona_credit_url")


def _equal_pay(spec: StudySpec) -> Iterator[Check]:
    task, recruiter = bind_task(spec), RECRUITERS[spec.recruiter.name]
    merging = [name for name, arm in arms_of(task).items() if merged_visits(task, arm)]
    if merging and recruiter.submission and not spec.pay.later_reward:
        message = (
            f"People in {merging[0]} do a later visit's trials without the wait, and "
            f"{recruiter.title} would not pay them for it. Enter the reward for a later visit, "
            "which they are then owed with their bonus."
        )
        yield Check("equal_pay", "blocks", message, "pay.later_reward")


def _like_arms(spec: StudySpec) -> Iterator[Check]:
    task = bind_task(spec)
    arms, yoked = arms_of(task), {cell.arm for cell in partner_cells(spec, task).values()}
    for one, other in combinations(arms, 2):
        if design_of(arms[one]) == design_of(arms[other]) and (one in yoked) == (other in yoked):
            message = f"The arms {one} and {other} have the same settings, and so cannot differ."
            yield Check("like_arms", "warns", message, "factors")
            return


def _public_code(spec: StudySpec) -> Iterator[Check]:
    finished = way_out(spec.recruiter, "finished")
    for outcome, url in spec.recruiter.redirects.items():
        if outcome != "finished" and "credit_token=" in url:
            message = f"The way out “{_spoken(outcome)}” grants credit, and anyone can read it."
            yield Check(
                f"public_credit_{outcome}", "blocks", message, f"recruiter.redirects.{outcome}"
            )
    for path, words in _own_texts(spec).items():
        if _gives_away(finished.code, words) or _gives_away(finished.url, words):
            message = (
                f"The text “{path}” holds the completion code or address, and anyone with the link "
                "can read every text. Remove it: finishers are shown it anyway."
            )
            yield Check(f"public_code_{path}", "blocks", message, path)


def _own_texts(spec: StudySpec) -> dict[str, str]:
    pages = {"consent": spec.consent, "debrief": spec.debrief}
    return pages | {f"texts.{key}": text for key, text in spec.texts.items()}


def _unfilled(spec: StudySpec) -> Iterator[Check]:
    """Words that only stand in for something, and would reach participants as they are."""
    recruiter = spec.recruiter
    for outcome, code in recruiter.codes.items():
        if is_example_code(code):
            message = f"The code {code} is only an example. Enter the recruiter's own."
            yield Check(f"example_{outcome}", "blocks", message, f"recruiter.codes.{outcome}")
    for outcome, url in recruiter.redirects.items():
        if found := unfillable_placeholders(recruiter, url):
            message = (
                f"The address for “{_spoken(outcome)}” holds {found[0]}, which cannot be filled "
                f"in. These can: {', '.join(fillable_placeholders(recruiter))}."
            )
            yield Check(f"unfilled_{outcome}", "blocks", message, f"recruiter.redirects.{outcome}")
    for path, words in _own_texts(spec).items():
        if placeholder := _RECRUITERS_PLACEHOLDER.search(words):
            message = (
                f"The text “{path}” holds {placeholder[0]}, which is filled in only in the address "
                "of a way out. Put the link there."
            )
            yield Check(f"unfilled_{path}", "blocks", message, path)


def _pictures(spec: StudySpec) -> Iterator[Check]:
    foreign = {path: each.name for path, each in page_pictures(spec) if each.name not in spec.files}
    for path, name in foreign.items():
        message = (
            f"The text “{path}” names a picture that is not the study's own, so people see only a "
            f"link to it. Upload {name[:80]} under Pictures, and use its Markdown."
        )
        yield Check(f"picture_{path}", "warns", message, path)
    bare = {use.name for use in uses_of(spec, bind_task(spec)) if not use.words}
    if names := [name for name, own in spec.files.items() if name in bare and not own.description]:
        which = names[0] + f" and {len(names) - 1} more" * bool(names[1:])
        message = f"A screen reader has nothing to say for {which}. Describe each under Pictures."
        yield Check("descriptions", "warns", message, "files")


def _oversights(spec: StudySpec) -> Iterator[Check]:
    task = bind_task(spec)
    if spec.targets and (idle := [c for c in task.conditions() if c not in targets_of(spec, task)]):
        message = f"Nobody will be assigned to {' or '.join(idle)}, for lack of a target."
        yield Check("targets", "warns", message, f"targets.{idle[0]}")
    for arm in arms_of(task).values():
        if (short := arm.shortened()) is not arm and short.phases() == arm.phases():
            message = (
                f"A session has only {arm.phase_ends()[-1]} trials, as a shortened preview does."
            )
            yield Check("length", "warns", message, "settings")
            break
    if not spec.debrief.strip():
        yield Check("debrief", "warns", "Finishers get no debrief.", "debrief")
    untranslated = default_texts(type(task)).keys() - spec.texts.keys() - {"text_direction"}
    if spec.language.partition("-")[0] != "en" and untranslated:
        message = (
            f"The language is “{spec.language}”, but {len(untranslated)} texts are in English."
        )
        yield Check("language", "warns", message, "texts")


def _gives_away(secret: str | None, text: str) -> bool:
    return secret is not None and len(secret) >= _SHORTEST_TELLING_CODE and secret in text


def _spoken(outcome: str) -> str:
    return outcome.replace("_", " ")
