"""Pictures as people really save them come out right, and nothing but pixels comes through."""

import struct
import zlib
from io import BytesIO

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms
from PIL.PngImagePlugin import PngInfo

from tests.support.pictures import plain, saved
from yoked.studies.picture_files import UnfitPictureError, exported_picture, prepare_picture

ORANGE = (230, 120, 30)
SCRIPT = "<script>alert(1)</script>"


def prepared(content):
    return Image.open(BytesIO(prepare_picture("a.png", content).content))


@pytest.mark.parametrize("file_format", ["PNG", "JPEG", "WEBP", "GIF", "TIFF", "BMP", "AVIF"])
def test_the_type_is_read_from_the_content(file_format):
    file = prepare_picture("WRONG.TXT", plain(ORANGE, file_format))
    assert file.media_type == ("image/jpeg" if file_format == "JPEG" else "image/png")
    assert Image.open(BytesIO(file.content)).getpixel((5, 5)) == pytest.approx(ORANGE, abs=4)
    assert exported_picture("a", file.content).digest == file.digest


@pytest.mark.parametrize(
    ("picture", "file_format", "options", "expected"),
    [
        (Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG", {}, (255, 0, 0)),
        (Image.new("CMYK", (8, 8), (0, 0, 255, 0)), "TIFF", {}, (255, 255, 0)),
        (Image.new("I;16", (8, 8), 0x8000), "PNG", {}, (128, 128, 128)),
        (Image.new("I;16B", (8, 8), 0x4000), "TIFF", {}, (64, 64, 64)),
        (Image.new("I;16", (8, 8), 0x8000), "PNG", {"transparency": 0x8000}, (128, 128, 128, 0)),
        (Image.new("1", (8, 8), 1), "PNG", {}, (255, 255, 255)),
        (Image.new("LA", (8, 8), (90, 7)), "PNG", {}, (90, 90, 90, 7)),
        (Image.new("P", (8, 8), ORANGE), "GIF", {"transparency": 0}, (*ORANGE, 0)),
        (Image.new("RGBA", (8, 8), (*ORANGE, 255)), "PNG", {}, ORANGE),
        (Image.new("RGB", (8, 8), ORANGE), "PNG", {"icc_profile": b"broken"}, ORANGE),
    ],
)
def test_every_kind_of_colour_keeps_its_look(picture, file_format, options, expected):
    found = prepared(saved(picture, file_format, **options)).getpixel((4, 4))
    assert found == pytest.approx(expected, abs=2)


def test_a_colour_profile_is_applied_before_it_is_dropped():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    picture = prepared(saved(Image.new("RGB", (8, 8), (255, 0, 0)), icc_profile=swapped))
    assert picture.getpixel((0, 0)) == pytest.approx((0, 0, 255), abs=2)
    assert "icc_profile" not in picture.info


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "TIFF", "MPO"])
def test_a_photo_is_turned_upright_and_loses_its_metadata(file_format):
    photo, exif = Image.new("RGB", (60, 40), "black"), Image.Exif()
    photo.paste("white", (0, 0, 30, 40))
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, SCRIPT
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSMapDatum: "Somewhere"}
    (words := PngInfo()).add_text("Comment", SCRIPT)
    frames = {"save_all": True, "append_images": [photo]} if file_format == "MPO" else {}
    given = saved(photo, file_format, exif=exif.tobytes(), comment=SCRIPT, pnginfo=words, **frames)
    assert b"Somewhere" in given

    content = prepare_picture("a", given + SCRIPT.encode()).content
    picture = Image.open(BytesIO(content)).convert("L")
    assert picture.size == (40, 60)
    assert picture.getpixel((20, 5)) > 240 > 15 > picture.getpixel((20, 55))
    assert not picture.getexif()
    assert b"script" not in content and b"Somewhere" not in content


def test_a_large_picture_is_made_quick_to_load():
    assert prepared(saved(Image.new("RGB", (4000, 100)), "JPEG")).size == (1600, 40)
    noise = np.random.default_rng(0).integers(256, size=(700, 700, 3), dtype=np.uint8)
    assert prepared(saved(Image.fromarray(noise))).format == "JPEG"


def claiming(width, height):
    """A small PNG that says that it has this size."""
    png, header = plain(ORANGE), b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


FRAMES = [Image.new("RGB", (4, 4), colour) for colour in ("red", "blue")]
REFUSED = {
    "SVG drawing, which can carry script. Export it as a PNG": b'<?xml ?>\n<svg x="1">',
    "HEIC photo": b"\0\0\0\x18ftypheic\0\0\0\0mif1heic",
    "PDF or EPS": b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n",
    "not a picture": f"<html>{SCRIPT}".encode(),
    "empty": b"",
    "cut short": saved(Image.effect_noise((64, 64), 50))[:900],
    "several frames": saved(FRAMES[0], "GIF", save_all=True, append_images=FRAMES[1:]),
    "32-bit": saved(Image.new("F", (4, 4), 0.5), "TIFF"),
    "more than 50 million pixels": claiming(8000, 8000),
    "50 million pixels": claiming(60_000, 60_000),
    "over 25 MB": plain(ORANGE).ljust(25 * 2**20 + 1),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(cause):
    with pytest.raises(UnfitPictureError, match=f"^Été.png .*{cause}"):
        prepare_picture("Été.png", REFUSED[cause])
