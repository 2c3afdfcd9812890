"""The form for a study's settings, generated from the models that validate its TOML file."""
