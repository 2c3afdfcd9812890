"""The comprehension check, and the closing question that the analysis relies on."""

from yoked.tasks.records import Choice

AIDS = Choice("question_aids", ("none", "pen", "other"))

CHECKS = (
    Choice("check_goal", ("name", "place", "count"), correct="place"),
    Choice("check_seasons", ("both", "summer", "winter"), correct="both"),
    Choice("check_points", ("fast", "random", "close"), correct="close"),
)
