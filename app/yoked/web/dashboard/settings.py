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
from yoked.studies.validation import bind_task
from yoked.tasks.terms import terms_in
from yoked.web.access import Researcher, Viewer
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.parameters import WholeForm
from yoked.web.dashboard.study_form.clashes import Choices, marked
from yoked.web.dashboard.study_form.draft import Draft, MisfilledError
from yoked.web.dashboard.study_form.estimate import estimate_of
from yoked.web.dashboard.study_form.form import StudyForm
from yoked.web.dashboard.study_form.names import Names
from yoked.web.dashboard.study_form.parts import Values
from yoked.web.dashboard.study_form.targets import with_targets_of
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

    def show(self, draft: Draft | None = None, **extra: Any) -> Response:
        extra.setdefault("choices", Choices())
        return render(
            self._request,
            "dashboard/settings.html",
            history=self.history,
            edit=self.edit,
            marked=marked,
            unsaved=draft is not None,
            **self._about_the_form(draft),
            **extra,
        )

    def show_form(self, draft: Draft, problems: Values) -> Response:
        template = "dashboard/settings_form.html"
        context = self._about_the_form(draft) | {"editable": True, "following": True}
        return render(self._request, template, problems=problems, **context)

    def _about_the_form(self, draft: Draft | None) -> dict[str, Any]:
        version, values = self.form.version, draft.values if draft else self.form.stored
        estimate, obstacles = None, {}
        try:
            if version.task.playable:
                spec = draft.spec_to_estimate() if draft else version.spec
                estimate = estimate_of(spec, bind_task(spec) if draft else version.task)
        except MisfilledError as error:
            obstacles = error.problems
        design = [
            part for each in self.form.sections if each.name == "settings" for part in each.parts
        ]
        words = (f"{part.label} {part.help}" for part in design)
        return {
            "design_terms": terms_in(words, version.task.terms()),
            "study": self._study,
            "form": self.form,
            "values": values,
            "names": Names(self.form.sections, values),
            "estimate": estimate,
            "obstacles": obstacles,
            "has_data": has_real_sessions(self._connection, study=self._study),
        }


@router.get("/settings")
def settings_page(
    _: Viewer,
    request: Request,
    study: StudyInPath,
    connection: Database,
    version: str | None = None,
) -> Response:
    return SettingsPage(request, connection, study, version).show(show_changes=version is not None)


@router.post("/settings/draft")
def follow_draft(
    _: Researcher, request: Request, typed: WholeForm, study: StudyInPath, connection: Database
) -> Response:
    """The form again, with all that follows from what has been typed. It saves nothing."""
    page = SettingsPage(request, connection, study, typed.get("based_on", ""))
    draft = Draft(page.form, typed)
    if path := typed.get("spell_out"):
        draft = draft.with_rows_for(path)
    return page.show_form(draft, draft.problems() if "refused" in typed else {})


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
    draft, choices = Draft(page.form, typed), Choices.sent_in(typed)
    if "only_show" in typed:
        return page.show(draft, choices=choices)
    if not choices.are_made:
        return page.show(draft, status=409, choices=choices)
    try:
        spec = _as_chosen(draft.spec(), page.edit, choices)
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
        return page.show(draft, status=422, choices=choices, problems=draft.place(error))
    except NewDesignError as error:
        return page.show(draft, status=409, choices=choices, design_warning=str(error))
    except StaleEditError:
        latest = SettingsPage(request, connection, get_study_by_id(connection, study.id))
        merged, clashes = merge(latest.history, spec, base=page.edit)
        theirs = differing_paths(page.edit.outline, latest.edit.outline)
        both = Draft(latest.form, latest.form.values_of(merged))
        return latest.show(
            both,
            status=409,
            choices=Choices(clashes),
            their_changes=theirs,
            superseded=both.superseded(page.form.stored),
        )
    return after_saving(request, study, saved)


def _as_chosen(spec: StudySpec, latest: Edit, choices: Choices) -> StudySpec:
    if not choices.for_theirs:
        return spec
    outline = outline_of(spec)
    problem = "You changed this again, but chose the saved one. To save your change, choose yours."
    for clash in choices.for_theirs:
        if text_at(outline, clash.path) not in (clash.mine, clash.theirs):
            raise FieldError({clash.path: problem})
    paths = [clash.path for clash in choices.for_theirs]
    spec = keep_theirs(spec, latest, choices.for_theirs)
    return with_targets_of(spec, latest.version.targets, paths)


def after_saving(request: Request, before: Study, after: Study) -> Response:
    notice = "Nothing changed, so there is no new version."
    if after.version.id != before.version.id:
        notice = f"Saved as version {after.version.number}. Anyone under way keeps their own."
    return redirect(request, f"{study_url(after)}/settings", notice=notice)
