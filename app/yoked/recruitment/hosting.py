"""The checklist's part on an uploaded experiment."""

from collections.abc import Iterator

from sqlalchemy import Connection

from yoked.recruitment.checklist import Check
from yoked.recruitment.links import way_out
from yoked.studies.experiments import Experiment, read_experiment
from yoked.studies.spec import StudySpec
from yoked.studies.validation import bind_task
from yoked.tasks.factors import arms_of
from yoked.tasks.hosted.settings import HostedSettings, stored_digest_of
from yoked.tasks.table.levels import listed

# Among a whole experiment's bytes, a shorter code could turn up by chance.
_SHORTEST_TELLING_CODE = 6


def hosting_checks(connection: Connection, spec: StudySpec) -> list[Check]:
    if not (task := bind_task(spec)).open_ended:
        return []
    checks: list[Check] = []
    for arm in arms_of(task).values():
        if digest := stored_digest_of(arm.settings.files):
            experiment = read_experiment(connection, spec, digest)
            checks += [*_hosts(arm.settings, experiment), *_files(spec, experiment)]
        else:
            message = "The study has no experiment yet. Upload its folder or zip."
            checks.append(Check("experiment", "blocks", message, "settings.files"))
        if spec.pay.bonus_per_point and not arm.settings.points_column:
            message = "There is a bonus, but nobody can earn it. Name the column of the points."
            checks.append(Check("points", "blocks", message, "settings.points_column"))
    return list(dict.fromkeys(checks))


def _hosts(settings: HostedSettings, experiment: Experiment) -> Iterator[Check]:
    found = experiment.scan
    for host in sorted(found.hosts.keys() - set(settings.hosts)):
        message = (
            f"{found.hosts[host]} loads from {host}, which would be blocked. Allow that host, or "
            "put what it gives in the experiment's folder."
        )
        yield Check(f"host_{host}", "blocks", message, "settings.hosts")
    if others := sorted(found.possible_hosts.keys() - set(settings.hosts)):
        message = f"The files also name {listed(others)}. Any request to them will be blocked."
        yield Check("possible_hosts", "warns", message, "settings.hosts")
    if settings.hosts:
        message = (
            f"These hosts will see participants' IP addresses: {', '.join(settings.hosts)}. They "
            "also get whatever the experiment sends them. Say so in the consent."
        )
        yield Check("hosts", "warns", message, "settings.hosts")
    else:
        yield Check("hosts", "passes", "The experiment may reach no other host.")


def _files(spec: StudySpec, experiment: Experiment) -> Iterator[Check]:
    if missing := experiment.scan.missing:
        message = f"The experiment loads files that it does not have: {listed(list(missing))}."
        yield Check("missing_files", "warns", message, "settings.files")
    if not experiment.scan.connected:
        message = (
            "Nothing in the experiment calls initJsPsych, yoked.attach or yoked.record, so it "
            "may save no trials. Preview it, and see docs/hosted-experiments.md."
        )
        yield Check("unconnected", "warns", message, "settings.files")
    if experiment.scan.may_end_early and spec.early_ends == "undecided":
        message = (
            "The experiment can cut its timeline short. Say whether that screens people out, so "
            "that they are excluded, or is a normal end."
        )
        yield Check("early_ends", "blocks", message, "early_ends")
    code = way_out(spec.recruiter, "finished").code or ""
    holders = (name for name, content in experiment.files.items() if code.encode() in content)
    if len(code) >= _SHORTEST_TELLING_CODE and (name := next(holders, None)):
        message = (
            f"{name} holds the completion code, so people could get it before their trials are "
            "stored. Use a new code, or remove it there: finishers are shown it anyway."
        )
        yield Check("code_in_experiment", "blocks", message, "recruiter.codes.finished")
