"""A study's data, read from files."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from yoked.datasets.columns import Participation
from yoked.datasets.shelf import Shelved
from yoked.errors import YokedError
from yoked.printing import Listing, counted, overview
from yoked.studies.designs import whole_design
from yoked.studies.spec import StudySpec
from yoked.studies.validation import bind_task
from yoked.tasks.factors import arm_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Scalar, SessionData, cell_name
from yoked.tasks.twins import NamedTwins, Twin


def seed_for(participant: str) -> int:
    """For someone whose file has no seed. It is short enough for a spreadsheet to keep."""
    return int.from_bytes(hashlib.sha256(participant.encode()).digest()[:6])


def unbroken_trials(trials: pl.DataFrame) -> int:
    """How many of the sorted trials come before the first missing one."""
    indices = trials["trial_index"].to_list()
    return next((i for i, index in enumerate(indices) if i != index), len(indices))


class RecordedSession:
    def __init__(
        self,
        *,
        facts: Participation,
        trials: pl.DataFrame | Shelved,
        answers: Mapping[str, Scalar],
        arm: str = "",
    ) -> None:
        self.facts = facts
        """Identifier, kind, status, version, condition, seed and overrides."""
        self.answers, self.arm = answers, arm
        self.trial_count = trials.height
        self._trials = trials

    def __repr__(self) -> str:
        facts = self.facts
        cell = cell_name(facts.condition, self.arm) or "no condition"
        about = f"{facts.kind}, {cell}, {facts.status}, {counted(self.trial_count, 'trial')}"
        return f"<RecordedSession {facts.participant!r}: {about}>"

    @property
    def trials(self) -> pl.DataFrame:
        """All of them, in order, even those after a gap."""
        return self._trials.load() if isinstance(self._trials, Shelved) else self._trials

    def in_memory(self) -> "RecordedSession":
        return RecordedSession(
            facts=self.facts, trials=self.trials, answers=self.answers, arm=self.arm
        )

    @property
    def complete(self) -> bool:
        return self.facts.status == "finished"

    @property
    def data(self) -> SessionData:
        """What measures and twins are computed from."""
        seed, trials = self.facts.seed, self.trials
        return SessionData(
            participant=self.facts.participant,
            condition=self.facts.condition or "",
            seed=seed_for(self.facts.participant) if seed is None else seed,
            trials=trials.head(unbroken_trials(trials)),
            answers=self.answers,
            arm=self.arm,
        )


@dataclass(frozen=True, kw_only=True)
class Dataset:
    versions: Mapping[int, StudySpec]
    sessions: Sequence[RecordedSession]
    events: Sequence[Shelved] = ()
    set_aside: Sequence[Shelved] = ()
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """By digest, the study's own files that came with it. Only an import needs them."""
    frozen: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """By name, the files of frozen predictions that came with it."""
    reading: str = field(default="", repr=False)
    """For an uploaded experiment, what its map has found."""
    sources: Mapping[int, Mapping[str, str]] = field(default_factory=dict)
    """By version, the digests of the code that chose its adaptive blocks."""
    test_sessions: int = 0
    """How many the export left out."""
    described: bool = True
    """False for raw files, whose one version is the task's defaults under a made-up title."""
    notes: Sequence[str] = ()
    """For the user: who is incomplete, and which files were passed over."""

    latest_twins: NamedTwins | None = None
    """For a part of a dataset, which may have left the latest version out."""

    def __post_init__(self) -> None:
        for name in ("sessions", "events", "set_aside", "notes"):
            object.__setattr__(self, name, Listing(getattr(self, name)))

    def __repr__(self) -> str:
        spec, trials = self.versions[max(self.versions)], sum(s.trial_count for s in self.sessions)
        sessions = counted(len(self.sessions), "session")
        facts = [
            f"Task {spec.task}: {sessions}, {counted(trials, 'trial')}.",
            *(
                f"By {name}: {', '.join(f'{n:,} {each}' for each, n in counts.items())}."
                for name in ("kind", "status", "condition")
                if (counts := Counter(getattr(each.facts, name) for each in self.sessions))
            ),
            f"There is something to read in .notes ({len(self.notes):,})." * bool(self.notes),
        ]
        return overview(self, spec.title, facts, ".sessions and .twins, or pass it to api.analyse")

    @property
    def twins(self) -> tuple[Twin, ...]:
        """Those of the study's latest version, which every session gets."""
        task = self.tasks[max(self.versions)]
        return task.twins(self.named_twins) if task.has_lessons else ()

    @property
    def named_twins(self) -> NamedTwins:
        own = self.versions[max(self.versions)].twins
        return own if self.latest_twins is None else self.latest_twins

    @cached_property
    def tasks(self) -> dict[int, AnyTask]:
        """The task, bound to each version's settings."""
        return {number: bind_task(self._ruled(number), self.reading) for number in self.versions}

    def _ruled(self, number: int) -> StudySpec:
        """A version with the latest one's rule for early ends, which holds for every session."""
        latest = self.versions[max(self.versions)]
        return self.versions[number].model_copy(update={"early_ends": latest.early_ends})

    def task_of(self, session: RecordedSession) -> AnyTask:
        return arm_of(self.tasks[session.facts.study_version], session.arm)

    @property
    def task(self) -> AnyTask:
        """The task, bound to the settings that all the sessions share."""
        first, *others = self.designs()
        if others:
            raise YokedError(
                "These sessions ran under different settings, so they cannot be pooled. "
                "Take each of the dataset's designs by itself."
            )
        return self.tasks[max(first.versions)]

    def designs(self) -> list["Dataset"]:
        """One dataset for each group of versions with the same design, oldest first."""
        groups: dict[str, dict[int, StudySpec]] = {}
        used = {session.facts.study_version for session in self.sessions} or {max(self.versions)}
        for number in sorted(used):
            whole = whole_design(self.versions[number], self.tasks[number])
            settings = json.dumps([whole, self.sources.get(number, {})], sort_keys=True)
            groups.setdefault(settings, {})[number] = self._ruled(number)
        return [
            replace(
                self,
                versions=versions,
                latest_twins=self.named_twins,
                sessions=[s for s in self.sessions if s.facts.study_version in versions],
            )
            for versions in groups.values()
        ]

    def sample(self) -> "Dataset":
        """The real sessions or, where there are none, the simulated ones. Kinds never mix."""
        real = [session for session in self.sessions if session.facts.kind == "real"]
        return replace(self, sessions=real) if real else self
