"""The twins' hidden activity against the paper's six model matrices."""

from yoked.papers.menghi.comparisons import between_groups
from yoked.papers.menghi.figures import (
    MATRIX_ORDER,
    groups,
    learners,
    similarity_figure,
)
from yoked.tasks.charts import matrix_chart
from yoked.tasks.cohorts import Cohorts
from yoked.tasks.panels import Figure, Panel
from yoked.tasks.seeds.similarity import MODELS, mean_matrix

_NAME, _TITLE = "representations", "The twins' representational similarity"
_NOTE = (
    "The paper's MEG analysis, applied to the twins' hidden layers. In its recordings during "
    "training, correlations across the seeds were positive in the same group and negative in the "
    "different group; by the tests they were negative in both. With the default settings, the "
    "twins' do not turn negative on average. The task-relevant model across seeds differs between "
    "the groups, so it separates even untrained twins, and is not tested. Exports hold the "
    "matrices, as rsa_models and rsa_twins."
)


def representations(sample: Cohorts) -> Panel:
    twins = [cohort for cohort in learners(sample) if cohort.details("rsa")]
    matrices = {
        f"{cohort.label}: {group}": mean_matrix(sample.settings.stimuli, group, summaries)
        for cohort in twins
        for group in groups(sample)
        if (summaries := cohort.groups[group])
    }
    if not matrices:
        return Panel(name=_NAME, title=_TITLE, note=_NOTE, waiting_for="No twin is trained yet.")
    figures = [
        similarity_figure(
            model, {cohort.label: cohort.groups[group] for cohort in twins}, sample.colours, group
        )
        for model in MODELS
        for group in groups(sample)
    ]
    figures.append(
        Figure(
            name="dissimilarities",
            title="Mean hidden distances after training",
            caption=MATRIX_ORDER,
            spec=matrix_chart(matrices, value_title="1 − r", axis_title="Configuration"),
        )
    )
    comparisons = [
        test
        for cohort in twins
        for test in between_groups(cohort, "rsa_stimulus_across", "stimulus-bound, across seeds")
    ]
    return sample.panel(_NAME, _TITLE, note=_NOTE, figures=figures, comparisons=comparisons)
