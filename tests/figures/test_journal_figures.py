import re

import pytest
from PIL import Image

from tests.support.figures import (
    POINTS_PER_MM,
    awkward_figures,
    session_figures,
    small_analysis,
    svg_measures,
)
from yoked import api
from yoked.errors import YokedError
from yoked.reports.figures import render_figure
from yoked.tasks.charts.lettering import wrapped


def test_a_label_breaks_before_its_brackets():
    label = "Replay twin (Menghi et al.)"
    assert wrapped(label, 145, 13) == ["Replay twin", "(Menghi et al.)"]
    assert wrapped(label, 75, 13) == ["Replay twin", "(Menghi et", "al.)"]


def test_each_format_is_as_wide_as_was_asked(tmp_path):
    files = {suffix: tmp_path / "new" / f"figure.{suffix}" for suffix in ("svg", "pdf", "png")}
    for file in files.values():
        api.save_figure(small_analysis("plants"), "summary", file, width_mm=85.5)
    width_mm, smallest_pt = svg_measures(files["svg"].read_bytes())
    assert width_mm == 85.5
    assert 7 <= smallest_pt < 9
    assert "Simulated participants" in files["svg"].read_text()
    page = re.search(rb"/MediaBox \[0 0 ([\d.]+) ", files["pdf"].read_bytes())
    assert float(page[1]) / POINTS_PER_MM == pytest.approx(85.5, abs=0.01)
    image = Image.open(files["png"])
    assert image.info["dpi"] == pytest.approx((600, 600), abs=0.02)
    assert image.width == round(85.5 / 25.4 * 600)


@pytest.mark.slow
@pytest.mark.parametrize("width_mm", [85, 174])
def test_every_figure_fits_a_column_or_a_page_with_type_of_7_pt(width_mm):
    figures = list(awkward_figures().values())
    for task in ("plants", "seeds"):
        figures += [*small_analysis(task).figures.values(), *session_figures(task).values()]
    assert len(figures) > 55
    for figure in figures:
        measured_mm, smallest_pt = svg_measures(render_figure(figure.spec, "svg", width_mm))
        assert measured_mm == width_mm, figure
        assert 7 <= smallest_pt < 11, figure


def test_a_width_that_cannot_hold_a_figure_is_refused_with_one_that_can(tmp_path):
    analysis, file = small_analysis("plants"), tmp_path / "flow.svg"
    file.write_text("mine")
    with pytest.raises(YokedError, match="does not fit in 30 mm with type of 7 pt") as refusal:
        api.save_figure(analysis, "sample-flow", file, width_mm=30)
    for width_mm in (0, -85, 8.5, 1e9, float("nan")):
        with pytest.raises(YokedError, match="from 20 to 500 mm"):
            api.save_figure(analysis, "sample-flow", file, width_mm=width_mm)
    assert file.read_text() == "mine"
    least = int(re.search(r"Choose (\d+) mm", str(refusal.value))[1])
    api.save_figure(analysis, "sample-flow", file, width_mm=least)
    assert svg_measures(file.read_bytes())[0] == least < 85
