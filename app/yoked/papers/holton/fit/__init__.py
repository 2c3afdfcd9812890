"""The fitted twin: the network that best explains one person's answers in A and B.

`docs/fitted-twin.md` gives the model. `columns`, `grid` and the panels load no network engine.
"""
