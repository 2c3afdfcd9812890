"""Pictures of one colour each, and a study that has some."""

from io import BytesIO

from PIL import Image

from yoked.studies.attaching import attach_pictures
from yoked.studies.picture_files import prepare_picture
from yoked.studies.store import create_study
from yoked.studies.validation import parse_spec

COLOURS = {f"plant {n}.png": (40 * n, 250 - 40 * n, 17) for n in range(6)}
LOGO, MAP = (250, 250, 250), (10, 20, 250)
SHORT = {"plants_per_task": 3, "blocks_a": 2, "blocks_b": 2, "blocks_retest": 1, "onset_repeats": 1}


def saved(picture, file_format="PNG", **options):
    picture.save(stream := BytesIO(), file_format, **options)
    return stream.getvalue()


def plain(colour, file_format="PNG"):
    return saved(Image.new("RGB", (40, 30), colour), file_format)


def colour_of(content):
    return Image.open(BytesIO(content)).convert("RGB").getpixel((0, 0))


def contents():
    return {name: plain(c) for name, c in (COLOURS | {"logo.png": LOGO, "map.png": MAP}).items()}


def study_with_pictures(engine, *, slug="study", settings=None, **fields):
    """Open and short, with six plants of its own, a logo in the consent and a map in a slide."""
    document = {
        "slug": slug,
        "title": "A study",
        "task": "plants",
        "consent": "![](logo.png)\n\nI agree.",
        "texts": {"instructions_seasons_page": "![A map](map.png)"},
        "files": {"logo.png": {"description": "Our logo"}, "plant 0.png": {"description": "Moss"}},
        "settings": SHORT | {"own_pictures": list(COLOURS)} | (settings or {}),
    }
    given = contents()
    spec, files = attach_pictures(
        parse_spec(document | fields), lambda name: prepare_picture(name, given[name])
    )
    with engine.begin() as connection:
        return create_study(connection, spec=spec, status="open", files=files)


def served(client, study):
    """The colour of each of the study's pictures, as the server gives it."""
    return {
        name: colour_of(client.get(f"/s/{study.slug}/files/{entry.sha256}").content)
        for name, entry in study.version.spec.files.items()
    }
