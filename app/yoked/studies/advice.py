"""Plain words in place of the regular expression that a study's setting failed to match."""

_CODE = "Use up to 64 letters, digits, - and _, without spaces."
_ADDRESS = "Paste a whole address, beginning with https://, without spaces."

# By a word in the setting's path.
_ADVICE = {
    "slug": "Use up to 63 small letters, digits, - and _, beginning with a letter or a digit.",
    "language": "Use a language tag, such as en, de or pt-BR.",
    "currency": "Use three capital letters, such as GBP or USD.",
    "key": "Use up to 40 small letters, digits and _, beginning with a letter.",
    "redirects": _ADDRESS,
    "url": _ADDRESS,
    "recruiter": _CODE,
}


def in_plain_words(problems: dict[str, str]) -> dict[str, str]:
    return {path: _plain(path, problem) for path, problem in problems.items()}


def _plain(path: str, problem: str) -> str:
    if not problem.startswith("String should match pattern"):
        return problem
    return next((advice for word, advice in _ADVICE.items() if word in path), problem)
