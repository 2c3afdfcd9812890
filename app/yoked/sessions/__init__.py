"""A participant's run through a study, from consent to erasure."""
