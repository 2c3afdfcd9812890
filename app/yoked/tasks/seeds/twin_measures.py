"""A twin's accuracy over all its passes, and its hidden layer against the paper's matrices."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from yoked.lessons import Probes, Run, Stage
from yoked.stats.rsa import correlation_distances, rank_correlations
from yoked.tasks.records import Json, Measured, SessionData
from yoked.tasks.seeds import similarity
from yoked.tasks.seeds.encoding import Encoding, encode
from yoked.tasks.seeds.measures import TrialKinds, accuracies, describe
from yoked.tasks.seeds.settings import SeedsSettings, StimulusSets


def watch(
    sets: StimulusSets, stages: Sequence[Stage], encoding: Encoding, *, detailed: bool
) -> tuple[list[Stage], Probes]:
    """Every pass of training is recorded, and looked at before it, at checkpoints and after it.

    A single twin is also shown the test configurations, as the first test begins.
    """
    (rows, recorded, *_), *tests = stages
    looks = [recorded.size * k // encoding.checkpoints for k in range(encoding.checkpoints + 1)]
    training = Stage(rows, np.ones_like(recorded), looks if detailed else looks[-1:])
    if detailed and tests:
        tests[0] = tests[0]._replace(looks=[0], probes=_probes(sets, "test", encoding))
    return [training, *tests], _probes(sets, "training", encoding)


@lru_cache(maxsize=64)
def _probes(sets: StimulusSets, part: similarity.Part, encoding: Encoding) -> Probes:
    features, spatial = similarity.probes(sets, part)
    return Probes(encode(encoding, features, spatial), spatial[:, 0].astype(np.int64))


def measure_twins(
    settings: SeedsSettings, session: SessionData, run: Run, detail: Json | None
) -> Measured:
    rows = np.concatenate([s.rows.start + np.nonzero(s.recorded)[1] for s in run.stages])
    answers = np.concatenate([trace.answers for trace in run.traces], axis=1)
    correct = (answers == run.lessons.correct[rows]).astype(np.float64)
    design = TrialKinds.of(session.trials).take(run.lessons.trial[rows])
    measures = accuracies(settings, design, correct)
    if detail is not None:
        detail |= describe(design, correct[0])
    if not run.hidden:
        return measures
    looks = len(run.stages[0].looks)
    if detail is not None and run.hidden[looks:]:
        matrix = correlation_distances(run.hidden[looks][0])
        detail[similarity.DETAILS["test"]] = {
            scope: similarity.pack(matrix[pairs])
            for scope, pairs in similarity.scope_pairs(len(matrix) // 2).items()
        }
    matrices = correlation_distances(np.stack(run.hidden[:looks]))
    models = similarity.model_distances(settings.stimuli, session.condition)
    for scope, (a, b) in similarity.scope_pairs(matrices.shape[-1] // 2).items():
        distances = matrices[..., a, b]
        found = rank_correlations(distances.reshape(-1, len(a)), models[scope])
        by_model = found.T.reshape(-1, *distances.shape[:2])
        for model, curves in zip(similarity.MODELS, by_model, strict=True):
            measures[f"rsa_{model}_{scope}"] = curves[-1]
            if detail is not None:
                curve = [v if v == v else None for v in curves[:, 0].round(3).tolist()]
                detail.setdefault("rsa", {})[f"{model}_{scope}"] = curve
                packed = similarity.pack(distances[-1, 0])
                detail.setdefault(similarity.DETAILS["training"], {})[scope] = packed
    return measures
