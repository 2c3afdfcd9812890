"""The twins' hidden activity against the paper's six model matrices."""

from yoked.tasks.charts import matrix_chart
from yoked.tasks.panels import Figure, Panel
from yoked.tasks.seeds.figures import GROUP_TITLES, MATRIX_ORDER, similarity_figure
from yoked.tasks.seeds.results.cohorts import Study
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


def representations(study: Study) -> Panel:
    twins = [cohort for cohort in study.learners if cohort is not study.people]
    matrices = {
        f"{cohort.label}: {group}": mean_matrix(study.settings.stimuli, group, summaries)
        for cohort in twins
        for group in GROUP_TITLES
        if (summaries := cohort.summaries[group])
    }
    if not matrices:
        return Panel(name=_NAME, title=_TITLE, note=_NOTE, waiting_for="No twin is trained yet.")
    figures = [
        similarity_figure(
            model, {cohort.label: cohort.summaries[group] for cohort in twins}, study.colours, group
        )
        for model in MODELS
        for group in GROUP_TITLES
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
        for test in cohort.between_groups("rsa_stimulus_across", "Stimulus-bound, across seeds")
    ]
    return study.panel(_NAME, _TITLE, note=_NOTE, figures=figures, comparisons=comparisons)
