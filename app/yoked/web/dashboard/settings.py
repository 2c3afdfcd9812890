"""A study's settings as a form, and its versions."""

from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from yoked.accounts.roles import Account
from yoked.errors import FieldError
from yoked.recruitment.launch import NewDesignError, StaleEditError, revise_study
from yoked.sessions.roster import has_real_sessions
from yoked.studies.changes import differing_paths, outline_of, text_at
from yoked.studies.history import Edit, numbered, read_history
from yoked.studies.merging import keep_theirs, merge
from yoked.studies.spec import StudySpec
from yoked.studies.store import Study, get_study_by_id
from yoked.web.access import Researcher, Viewer
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.parameters import WholeForm
from yoked.web.dashboard.study_form.clashes import Choices, marked
from yoked.web.dashboard.study_form.form import StudyForm, Values
from yoked.web.dashboard.study_form.names import Names
from yoked.web.dashboard.study_form.sections import question_fields
from yoked.web.dependencies import Database, ServerConfig, StudyInPath

router = APIRouter(prefix="/admin/studies/{slug}", include_in_schema=False)


class SettingsPage:
    """The form, filled from one version as this account may see it; by default the latest."""

    def __init__(
        self, request: Request, connection: Connection, study: Study, number: str | None = None
    ) -> None:
        self._request, self._connection, self._study = request, connection, study
        account: Account = request.state.account
        self.history = read_history(connection, study, with_codes=account.may("researcher"))
        self.edit = numbered(self.history, number)
        self.form = StudyForm(self.edit.version)

    def show(self, typed: Values | None = None, **extra: Any) -> Response:
        extra.setdefault("choices", Choices())
        values = {**self.form.stored, **(typed or {})}
        return render(
            self._request,
            "dashboard/settings.html",
            study=self._study,
            form=self.form,
            values=values,
            names=Names(self.form.sections, values),
            unsaved=typed is not None,
            question_fields=question_fields,
            history=self.history,
            edit=self.edit,
            marked=marked,
            has_data=has_real_sessions(self._connection, study=self._study),
            **extra,
        )


@router.get("/settings")
def settings_page(
    _: Viewer,
    request: Request,
    study: StudyInPath,
    connection: Database,
    version: str | None = None,
) -> Response:
    return SettingsPage(request, connection, study, version).show(show_changes=version is not None)


@router.post("/settings")
def save_settings(
    account: Researcher,
    request: Request,
    typed: WholeForm,
    study: StudyInPath,
    connection: Database,
    config: ServerConfig,
) -> Response:
    page = SettingsPage(request, connection, study, typed.get("based_on", ""))
    choices = Choices.sent_in(typed)
    if "only_show" in typed:
        return page.show(typed, choices=choices)
    if not choices.are_made:
        return page.show(typed, status=409, choices=choices)
    try:
        spec = _as_chosen(page.form.read(typed), page.edit, choices)
        saved = revise_study(
            connection,
            study=study,
            spec=spec,
            based_on=page.edit.version.number,
            new_design=bool(typed.get("new_design")),
            public_url=config.public_url,
            actor=account.actor,
        )
    except FieldError as error:
        problems = page.form.place(error.problems, page.form.stored | typed)
        return page.show(typed, status=422, choices=choices, problems=problems)
    except NewDesignError as error:
        return page.show(typed, status=409, choices=choices, design_warning=str(error))
    except StaleEditError:
        latest = SettingsPage(request, connection, get_study_by_id(connection, study.id))
        merged, clashes = merge(latest.history, spec, base=page.edit)
        theirs = differing_paths(page.edit.outline, latest.edit.outline)
        values = latest.form.values_of(merged)
        return latest.show(values, status=409, choices=Choices(clashes), their_changes=theirs)
    return after_saving(request, study, saved)


def _as_chosen(spec: StudySpec, latest: Edit, choices: Choices) -> StudySpec:
    if not choices.for_theirs:
        return spec
    outline = outline_of(spec)
    problem = "You changed this again, but chose the saved one. To save your change, choose yours."
    for clash in choices.for_theirs:
        if text_at(outline, clash.path) not in (clash.mine, clash.theirs):
            raise FieldError({clash.path: problem})
    return keep_theirs(spec, latest, choices.for_theirs)


def after_saving(request: Request, before: Study, after: Study) -> Response:
    notice = "Nothing changed, so there is no new version."
    if after.version.id != before.version.id:
        notice = f"Saved as version {after.version.number}. Anyone under way keeps their own."
    return redirect(request, f"{study_url(after)}/settings", notice=notice)
