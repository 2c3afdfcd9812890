from tests.twins.lab import folder, install  # noqa: F401
