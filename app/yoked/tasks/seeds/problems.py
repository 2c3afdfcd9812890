"""Settings and texts with which the seed task would run, but not as it should."""

from collections.abc import Iterator, Mapping

from yoked.tasks.seeds.settings import SeedsSettings

_NAMED_KEYS = ("space", "enter", "arrowup", "arrowdown")


def find_problems(settings: SeedsSettings, texts: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    pairs = settings.opacity_check_pairs
    if 0 < pairs <= settings.opacity_check_mistakes:
        yield (
            "settings.opacity_check_mistakes",
            f"Nobody could fail the opacity check. Allow at most {pairs - 1}, or show more pairs.",
        )
    keys = {side: texts[f"key_{side}"].lower() for side in ("left", "right")}
    for side, key in keys.items():
        one_character = len(key) == 1 and not key.isspace()
        if not one_character and key not in (*_NAMED_KEYS, f"arrow{side}"):
            yield f"texts.key_{side}", "Give one character, such as F, or the word Space."
    if keys["left"] == keys["right"]:
        yield "texts.key_right", "Both answers have the same key. Give each its own."
