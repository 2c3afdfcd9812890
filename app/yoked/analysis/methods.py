"""A study's twins, described for the methods section of a paper."""

from collections.abc import Sequence

from yoked import __version__
from yoked.analysis.settings import description_of, schema_for
from yoked.errors import YokedError
from yoked.models.registry import find_model
from yoked.tasks.protocol import AnyTask
from yoked.tasks.twins import Twin


def twins_in_words(task: AnyTask, twins: Sequence[Twin]) -> str:
    sentences = [
        "Each participant's trials, in the order seen, also trained these models (twins), which "
        "answered each trial before they learned from it."
    ]
    models = {}
    for twin in {twin.name: twin for twin in twins if not twin.fitted}.values():
        try:
            source = find_model(twin.model)
            settings = vars(schema_for(task, twin.model)(**twin.settings))
            edition = "" if source.is_ours else f" (source digest {source.digest})"
            models[twin.model] = f"The model {twin.model}{edition}: {description_of(source).about}"
        except (YokedError, ValueError):
            settings = dict(twin.settings)
        listed = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in settings.items())
        sentences.append(f"The {twin.name} twin used the model {twin.model} ({listed}).")
    return " ".join([*sentences, *models.values(), f"The analysis used Yoked {__version__}."])
