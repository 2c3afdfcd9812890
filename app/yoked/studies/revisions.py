"""What a study file, or a call of the API, means as the next version of a stored study."""

from sqlalchemy import Connection

from yoked.studies.attaching import Finder, update_pictures
from yoked.studies.editing import with_defaults_kept
from yoked.studies.experiments import without_folder
from yoked.studies.spec import StudySpec
from yoked.studies.store import Study
from yoked.studies.validation import parse_spec
from yoked.studies.versions import list_versions


def as_revision(
    connection: Connection, study: Study, written: StudySpec, find: Finder = lambda _name: None
) -> StudySpec:
    """Checked only once it has the study's former defaults, which may be all that it fits."""
    spec = with_defaults_kept(written, list_versions(connection, study_id=study.id))
    spec = without_folder(parse_spec(spec.model_dump()), instead=study.version.spec)
    return update_pictures(connection, study, spec, find)
