"""Turns what a lab gives as a picture into one that every browser shows alike, and that is inert.

Only the pixels are kept, so that neither script nor metadata can come along. A file's name plays
no part in deciding what it is.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from yoked.errors import YokedError
from yoked.studies.file_store import File, digest_of

MOST_PICTURE_MB, MOST_MEGAPIXELS = 25, 50
LONGEST_SIDE_PX = 1600

_READ = ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF")
_WRITTEN = ("JPEG", "PNG")
_LARGEST_OPAQUE_PNG_BYTES = 2**20
_JPEG_QUALITY = 92
_TOO_MANY_PIXELS = f"has more than {MOST_MEGAPIXELS} million pixels. Save a smaller copy."
# Types that people will try, by how they begin, with what to do instead.
_ADVICE = {
    rb"(?s)<svg[\s>:]": "is an SVG drawing, which can carry script. Export it as a PNG from the "
    "program that made it.",
    rb"^.{4}ftyp(hei|hev|mif1)": "is a HEIC photo. Export it as a JPEG.",
    rb"^%(PDF|!PS)": "is a PDF or EPS document. Export the picture in it as a PNG.",
}


class UnfitPictureError(YokedError):
    """The message begins with the file's name."""


def prepare_picture(name: str, content: bytes) -> File:
    """Upright, in sRGB and no larger than a screen needs. A JPEG stays one."""
    with _opened(name, content, _READ) as given:
        is_photo = given.format in ("JPEG", "MPO")
        # A phone's JPEG has further frames, such as a depth map, that nobody thinks of as pictures.
        if not is_photo and getattr(given, "is_animated", False):
            raise UnfitPictureError(f"{name} has several frames or pages. Save the one to show.")
        if given.mode == "F" or (given.mode == "I" and not _fits_16_bits(given)):
            raise UnfitPictureError(f"{name} has 32-bit values. Save it with 8 or 16 bits.")
        given.draft(None, (LONGEST_SIDE_PX, LONGEST_SIDE_PX))
        ImageOps.exif_transpose(given, in_place=True)
        picture = _in_srgb(given)
    picture.thumbnail((LONGEST_SIDE_PX, LONGEST_SIDE_PX), Image.Resampling.LANCZOS)
    picture.info = {}
    if not is_photo:
        exact = _encoded(picture, "PNG")
        if picture.mode == "RGBA" or len(exact) <= _LARGEST_OPAQUE_PNG_BYTES:
            return File(exact, "image/png", digest_of(content))
    photo = _encoded(picture, "JPEG", quality=_JPEG_QUALITY, subsampling=0)
    return File(photo, "image/jpeg", digest_of(content))


def exported_picture(name: str, content: bytes) -> File:
    """One that Yoked prepared before. It is checked, but must keep its digest."""
    with _opened(name, content, _WRITTEN) as picture:
        picture.load()
        if max(picture.size) > LONGEST_SIDE_PX or picture.getexif():
            raise UnfitPictureError(f"{name} is not as Yoked wrote it. Export the study again.")
        return File(content, "image/png" if picture.format == "PNG" else "image/jpeg")


@contextmanager
def _opened(name: str, content: bytes, formats: tuple[str, ...]) -> Iterator[Image.Image]:
    if len(content) > MOST_PICTURE_MB * 2**20:
        raise UnfitPictureError(f"{name} is over {MOST_PICTURE_MB} MB. Save a smaller copy.")
    try:
        # They are about metadata, which is dropped, and about sizes, which are checked here.
        with warnings.catch_warnings(action="ignore"):
            picture = Image.open(BytesIO(content), formats=formats)
            if picture.width * picture.height > MOST_MEGAPIXELS * 10**6:
                raise UnfitPictureError(f"{name} {_TOO_MANY_PIXELS}")
            yield picture
    except UnfitPictureError:
        raise
    except Image.DecompressionBombError:
        raise UnfitPictureError(f"{name} {_TOO_MANY_PIXELS}") from None
    except UnidentifiedImageError:
        raise UnfitPictureError(f"{name} {_what_else(content)}") from None
    except Exception as error:  # Pillow has no error of its own for a damaged file.
        raise UnfitPictureError(f"{name} is damaged or cut short. Save it again.") from error


def _what_else(content: bytes) -> str:
    known = (words for start, words in _ADVICE.items() if re.search(start, content[:4096]))
    other = "is not a picture that can be read. Save it as a PNG or a JPEG."
    return next(known, other) if content else "is empty. Save it again."


def _fits_16_bits(picture: Image.Image) -> bool:
    values = np.asarray(picture)
    return bool(values.min() >= 0 and values.max() < 2**16)


def _in_srgb(picture: Image.Image) -> Image.Image:
    """With transparency only if it uses any."""
    profile = picture.info.get("icc_profile")
    if picture.mode.startswith("I"):
        picture = _in_8_bits(picture)
    opacity = picture.convert("RGBA").getchannel("A") if picture.has_transparency_data else None
    own_mode = {"CMYK": "CMYK", "L": "L", "LA": "L"}.get(picture.mode, "RGB")
    colours, managed = picture.convert(own_mode), None
    # A browser, too, passes over a profile that is broken or does not fit.
    with suppress(ImageCms.PyCMSError):
        if profile and picture.mode != "LAB":
            srgb = ImageCms.createProfile("sRGB")
            managed = ImageCms.profileToProfile(colours, BytesIO(profile), srgb, outputMode="RGB")
    colours = managed or colours.convert("RGB")
    if opacity and opacity.getextrema()[0] != 255:
        colours.putalpha(opacity)
    return colours


def _in_8_bits(grey: Image.Image) -> Image.Image:
    """Pillow would clip 16-bit greys, and turn nearly all of them white."""
    values = np.asarray(grey)
    narrow = Image.fromarray((values >> 8).astype(np.uint8))
    if (clear := grey.info.get("transparency")) is not None:
        narrow.putalpha(Image.fromarray(np.where(values == clear, 0, 255).astype(np.uint8)))
    return narrow


def _encoded(picture: Image.Image, file_format: str, **options: int) -> bytes:
    picture.save(stream := BytesIO(), file_format, **options)
    return stream.getvalue()
