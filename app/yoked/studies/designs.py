"""What makes two versions one design: settings, yoking, the files in trials, and policies' code."""

from yoked.analysis.steering import policy_sources
from yoked.studies.spec import FileEntry, StudySpec
from yoked.tasks.factors import Cell, arms_of, cells_of, design_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json


def whole_design(spec: StudySpec, task: AnyTask) -> Json:
    shown = _shown_in_trials(spec, task)
    design = {"settings": design_of(task), "files": shown} if shown else design_of(task)
    return {"design": design, "yoking": spec.yoking.model_dump()} if spec.yoking else design


def is_yoked(spec: StudySpec, cell: Cell) -> bool:
    yoking = spec.yoking
    return bool(yoking) and yoking.partners in (None, cell.levels.get(yoking.factor or ""))


def choosing_arms(spec: StudySpec, task: AnyTask) -> list[AnyTask]:
    """Those with adaptive blocks. Nothing is chosen in a yoked arm, whatever its settings say."""
    own = {cell.arm: cell.task for cell in cells_of(task).values() if not is_yoked(spec, cell)}
    return [arm for arm in own.values() if arm.adaptive.phases]


def installed_sources(spec: StudySpec, task: AnyTask) -> dict[str, str]:
    """The digests of the code that would choose this design's blocks now."""
    found = map(policy_sources, choosing_arms(spec, task))
    return {name: digest for own in found for name, digest in own.items()}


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
