"""The plant task's words, for someone who has not read its paper."""

from yoked.tasks.panels import Term

TERMS = (
    Term(
        "The paper",
        "Holton et al. (2025), who ran this task with people and with neural networks.",
        r"paper\b",
    ),
    Term(
        "Discovery and replication",
        "The paper's two samples of people. It ran its tests on each.",
        r"discovery:",
    ),
    Term(
        "Summer and winter",
        "People learn where each plant grows on a round dial, in two seasons. Accuracy is 1 at the "
        "right place and 0 opposite it, so guessing gives 0.5.",
        r"summer|winter",
    ),
    Term(
        "Tasks A and B",
        "Task A teaches a first set of plants, and task B a new set.",
        r"(tasks?|rules?|in|of|after|and|on|learn(ed)?) (?-i:[AB])\b|(?-i:[AB])'s",
    ),
    Term(
        "The rule",
        "The angle from a plant's summer place to its winter place. All of A's plants share rule "
        "A, and all of B's share rule B. People are not told of it.",
        r"(?<!exclusion )(?<!delta )rules?\b",
    ),
    Term(
        "Same, Near and Far",
        "The groups of people. The new rule equals the old one in Same, is shifted a little in "
        "Near, and is shifted further in Far.",
        r"(?-i:Same|Near|Far)\b",
    ),
    Term("Block", "A run of trials that shows each plant of a task once.", r"blocks?\b"),
    Term("Retest", "A return to A's plants after task B, with no feedback in winter."),
    Term(
        "Transfer",
        "Winter accuracy in the first block of task B, minus that just before it. Zero means that "
        "new plants cost nothing, and lower values mean that less carried over.",
    ),
    Term(
        "Interference",
        "The probability of using rule B on A's plants in the retest. It is 0 if rule A was kept, "
        "and 1 if rule B replaced it. Its means leave out people who did not learn rule B.",
    ),
    Term(
        "Lumpers and splitters",
        "In Near, lumpers go on using rule B in the retest, as if the two tasks were one. "
        "Splitters go back to rule A.",
        r"lump|splitter",
    ),
    Term(
        "Generalisation",
        "Winter accuracy for the held-out plant, whose winter place is never shown and can only "
        "be worked out from the rule.",
        r"generalisation|held-out (plant|winter)",
    ),
    Term(
        "Onset recall",
        "How well a person can say, at the end, in which half of the study each plant first came.",
    ),
    Term(
        "Von Mises mixture",
        "A von Mises distribution is a bell curve on a circle, and κ is its sharpness. One is "
        "centred on each rule, and their weights are fitted to a person's answers.",
        r"von Mises|mixture|flat fit",
    ),
    Term(
        "Published protocol",
        "Such a twin learns from the plants' true places, as the paper's networks did. People saw "
        "those places with noise added.",
        r"protocol|trained as in the paper|(?<=\), )published",
    ),
    Term(
        "Dimensions",
        "How many principal components hold 99% of the variance in the hidden layer's response to "
        "the plants.",
    ),
    Term(
        "Principal angle",
        "The angle between the plane in which the hidden layer puts A's plants and the one in "
        "which it puts B's. At 0° the tasks share a plane, and at 90° they are kept apart.",
    ),
    Term(
        "AUC",
        "The chance that a lumper was given a higher forecast than a splitter. It is 0.5 for "
        "forecasts that say nothing.",
    ),
    Term("Brier score", "The mean squared difference between forecasts and outcomes."),
)
