"""The seed task's words, for someone who has not read its paper."""

from yoked.tasks.panels import Term

TERMS = (
    Term(
        "The paper",
        "Menghi et al. (2025), who ran this task with people and with neural networks.",
        r"paper\b",
    ),
    Term(
        "The two seeds",
        "People predict whether a seed will grow. Water and sun decide it for the conceptual seed, "
        "and a place on a map for the spatial one. Each seed is one task.",
        r"seeds?\b|conceptual|spatial",
    ),
    Term(
        "The band",
        "A seed's rule: it grows when its two features lie within a diagonal band. The "
        "task-relevant axis runs across that band.",
        r"(the|a|true) band\b|task-relevant axis",
    ),
    Term(
        "Same and Different",
        "The groups of people. The two seeds have the same band in Same, and bands at right angles "
        "in Different. The group effect is the difference between these groups.",
        r"(?-i:Same|Different)\b|different − same|(same|different) group|group effect",
    ),
    Term(
        "Training and tests",
        "Answers get feedback in training, and none in the tests that follow. Guessing gives an "
        "accuracy of 0.5.",
        r"training",
    ),
    Term(
        "Old and new items",
        "An item is one pair of values of a seed's features. Old items were trained with that "
        "seed, and new ones were not. Novelty is the contrast between them.",
        r"(old|new) (test )?item|novelty",
    ),
    Term(
        "Navigation",
        "A phase in which people move a seed's features themselves, to make it grow or die.",
        r"navigat",
    ),
    Term(
        "Representational similarity",
        "Whether the items that lie far apart in a twin's hidden layer are those that a simple "
        "model puts far apart. The stimulus-bound model goes by both features, and the "
        "task-relevant model only by the distance across the band.",
        r"representational|stimulus-bound|task-relevant (model|similarity)",
    ),
    Term("MEG", "Magnetoencephalography, which records the brain's magnetic fields.", r"MEG\b"),
)
