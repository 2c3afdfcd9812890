from tests.twins.lab import folder  # noqa: F401
