"""What makes two versions one design: their settings, their yoking, and the files in trials."""

from yoked.studies.spec import FileEntry, StudySpec
from yoked.tasks.factors import arms_of, design_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json


def whole_design(spec: StudySpec, task: AnyTask) -> Json:
    shown = _shown_in_trials(spec, task)
    design = {"settings": design_of(task), "files": shown} if shown else design_of(task)
    return {"design": design, "yoking": spec.yoking.model_dump()} if spec.yoking else design


def with_replaced_files(before: StudySpec, after: StudySpec, task: AnyTask) -> list[str]:
    """The paths of the settings that name a file whose content differs. `task` is `after`'s."""
    replaced = any(
        name in before.files and before.files[name].sha256 != digest
        for name, digest in _shown_in_trials(after, task).items()
    )
    return [f"settings.{task.picture_setting}"] if replaced else []


def _shown_in_trials(spec: StudySpec, task: AnyTask) -> dict[str, str | None]:
    names = (name for arm in arms_of(task).values() for name in arm.pictures())
    return {name: spec.files.get(name, FileEntry()).sha256 for name in names}
