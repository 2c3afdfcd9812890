"""Plain words for what is wrong with a study's setting."""

from pydantic import ValidationError

from yoked.errors import FieldError

_CODE = "Use up to 64 letters, digits, - and _, without spaces."
_ADDRESS = "Paste a whole address, beginning with https://, without spaces."
_NUMBER = "Write a number, such as 6 or 0.5."
_WHOLE_NUMBER = "Write a whole number."

# In place of a regular expression, by a word in the setting's path.
_BY_PATH = {
    "slug": "Use up to 63 small letters, digits, - and _, beginning with a letter or a digit.",
    "language": "Use a language tag, such as en, de or pt-BR.",
    "currency": "Use three capital letters, such as GBP or USD.",
    "sha256": "Leave this as Yoked wrote it, or leave it out.",
    "key": "Use up to 40 small letters, digits and _, beginning with a letter.",
    "redirects": _ADDRESS,
    "url": _ADDRESS,
    "recruiter": _CODE,
}
# By pydantic's name for the mistake.
_BY_KIND = {
    "missing": "This must be filled in.",
    "string_too_short": "This must be filled in.",
    "string_too_long": "Use at most {max_length:,} characters.",
    "too_short": "Give at least {min_length:,}.",
    "too_long": "Give at most {max_length:,}.",
    "greater_than": "It must be above {gt}.",
    "greater_than_equal": "It must be at least {ge}.",
    "less_than": "It must be below {lt}.",
    "less_than_equal": "It must be at most {le}.",
    "decimal_max_places": "Use at most {decimal_places} decimal places.",
    "decimal_parsing": _NUMBER,
    "float_parsing": _NUMBER,
    "finite_number": _NUMBER,
    "int_parsing": _WHOLE_NUMBER,
    "int_from_float": _WHOLE_NUMBER,
    "extra_forbidden": "There is no such setting here. Check its spelling, and its [table].",
}


def in_plain_words(error: ValidationError, *, under: str = "") -> FieldError:
    problems = FieldError.from_validation(error, under=under).problems
    for item in error.errors():
        path = ".".join(map(str, (under, *item["loc"]))).lstrip(".")
        if item["type"] == "string_pattern_mismatch":
            advice = (words for word, words in _BY_PATH.items() if word in path)
            problems[path] = next(advice, item["msg"])
        elif words := _BY_KIND.get(item["type"]):
            problems[path] = words.format_map(item.get("ctx", {}))
    return FieldError(problems)
