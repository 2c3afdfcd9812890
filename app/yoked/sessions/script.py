"""What one version of a study shows, apart from the trials."""

from yoked.sessions.messages import Question, Script
from yoked.studies.pictures import shown_pictures
from yoked.studies.versions import Version
from yoked.tasks.factors import arms_of
from yoked.tasks.records import Choice
from yoked.tasks.visits import visits_of


def build_script(
    version: Version, *, shortened: bool = False, arm: str | None = None, in_lab: bool = False
) -> Script:
    spec, task = version.spec, version.task_for(shortened=shortened, arm=arm)
    # An uploaded experiment's breaks are its own.
    lab = spec.lab.model_copy(update={"experimenter_ends_breaks": False} if task.open_ended else {})
    return Script(
        version=version.number,
        title=spec.title,
        language=spec.language,
        task=task.name,
        briefing=task.briefing(),
        pictures=shown_pictures(spec, task),
        minutes=max(visits_of(each)[0].minutes for each in arms_of(task).values()),
        texts=_texts(version, box=in_lab and {"left", "right"} <= spec.lab.keys.keys()),
        devices=list(spec.devices),
        checks=[_question(version, check) for check in task.checks],
        questionnaire=closing_questions(version),
        meet_twin=spec.meet_twin and task.has_lessons,
        lab=lab if in_lab else None,
    )


def _texts(version: Version, *, box: bool) -> dict[str, str]:
    """With a button box, a text called `box_KEY` stands in for `KEY`.

    A study's own words for a key also replace our words for it there, and on a touch screen.
    """
    own = version.spec.texts
    outdated = {f"{device}_{key}" for device in ("touch", "box") for key in own} - own.keys()
    texts = {key: words for key, words in version.texts.items() if key not in outdated}
    return {key: texts.get(f"box_{key}", words) for key, words in texts.items()} if box else texts


def closing_questions(version: Version) -> list[Question]:
    fixed = [_question(version, choice) for choice in version.task.questions]
    return fixed + [Question(**own.model_dump()) for own in version.spec.questionnaire]


def _question(version: Version, choice: Choice) -> Question:
    return Question(
        key=choice.key,
        prompt=version.texts[choice.key],
        type="choice",
        options={option: version.texts[f"{choice.key}_{option}"] for option in choice.options},
        required=True,
    )
