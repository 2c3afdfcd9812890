"""The pictures that a form or a script uploads."""

import posixpath
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request
from starlette.datastructures import UploadFile

from yoked.errors import FieldError, YokedError
from yoked.studies.file_store import File
from yoked.studies.picture_files import MOST_PICTURE_MB, UnfitPictureError, prepare_picture
from yoked.studies.spec import MOST_FILES
from yoked.tasks.file_names import LONGEST_NAME, UNFIT_IN_A_NAME, usual_form
from yoked.web.access import Researcher
from yoked.web.offload import run_in_child_process

MAX_UPLOAD_MB = 256
MAX_UPLOAD_BYTES = MAX_UPLOAD_MB * 2**20


@dataclass
class Sent:
    files: dict[str, File] = field(default_factory=dict)
    refusals: list[str] = field(default_factory=list)
    _taken_for: dict[str, str] = field(default_factory=dict)

    def checked(self) -> dict[str, File]:
        if self.refusals:
            raise FieldError({"pictures": "\n".join(self.refusals)})
        return self.files

    def find(self, name: str) -> File | None:
        """For a path in a study file. A browser sends a file without its folder."""
        file = self.checked().get(own := posixpath.basename(name))
        if file and (other := self._taken_for.setdefault(own, name)) != name:
            raise YokedError(
                f"{other} and {name} differ only in their folders, which a browser does not send. "
                "Rename one, or use the command `yoked study create`."
            )
        return file


async def _sent(_: Researcher, request: Request) -> Sent:
    """They are converted in a child process, since a large photograph takes seconds."""
    form, sent = await request.form(), Sent()
    uploads = [f for f in form.getlist("pictures") if isinstance(f, UploadFile) and f.filename]
    if len(uploads) > MOST_FILES:
        return Sent(
            refusals=[f"These are {len(uploads)} files, and a study may have {MOST_FILES}."]
        )
    for upload in uploads:
        name = posixpath.basename(usual_form(UNFIT_IN_A_NAME.sub("_", str(upload.filename))))
        name = name[-LONGEST_NAME:].strip()
        try:
            content = await upload.read(MOST_PICTURE_MB * 2**20 + 1)
            file = await run_in_child_process(prepare_picture, name, content)
            if sent.files.setdefault(name, file) != file:
                sent.refusals.append(f"Two of these are called {name}. Rename one.")
        except UnfitPictureError as error:
            sent.refusals.append(str(error))
    return sent


SentPictures = Annotated[Sent, Depends(_sent)]
"""From the field `pictures`. Ask for it before a connection, which would be held meanwhile."""
