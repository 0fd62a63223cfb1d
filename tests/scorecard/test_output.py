import shutil

import pytest
from playwright.sync_api import sync_playwright

from twice.errors import TwiceError
from twice.scorecard.sections import percent

HOSTILE = "<img src=x onerror=alert(1)> a|b [c](d) \x1b]0;title\x07"


@pytest.fixture
def hostile(events):
    return events(f"2026-08-01T10:00:00Z,{HOSTILE},{HOSTILE},failed,5,timeout,{HOSTILE}", more=",version")


@pytest.mark.parametrize("format_", ["table", "markdown", "html"])
def test_each_format_has_the_headline_and_says_what_is_synthetic_or_unmeasured(run, sample, format_):
    text = run(sample, "--format", format_, "--baseline", sample).stdout
    for expected in (
        "4,187",
        "78.3%",
        "14.4%",
        "Synthetic data",
        "not measured",
        "same mix",
        "interpolation",
    ):
        assert expected in text


def test_a_users_text_stays_text(run, hostile):
    table, markdown, html = (run(hostile, "--format", name).stdout for name in ("table", "markdown", "html"))
    assert "\x1b" not in table + markdown + html
    assert "<img" not in markdown + html
    assert r"a\|b \[c\](d)" in markdown


def test_a_page_with_no_failure_and_no_duration_still_renders(run, events):
    page = run(events("2026-08-01T10:00:00Z,a,send,ok,,"), "--format", "html").stdout
    assert "No execution failed." in page
    assert "No execution has a duration." in page


def test_rounding_never_makes_a_rate_perfect():
    assert [percent(rate) for rate in (0, 1e-5, 0.99999, 1)] == ["0.0%", "<0.1%", ">99.9%", "100.0%"]


def test_out_takes_its_format_from_its_name_and_never_replaces_an_input(run, hostile, tmp_path):
    before = hostile.read_bytes()
    assert run(hostile, "--out", tmp_path / "card.md").stdout == ""
    assert (tmp_path / "card.md").read_text().startswith("# Tool-call scorecard")
    with pytest.raises(TwiceError, match="also an input"):
        run(hostile, "--out", hostile)
    assert hostile.read_bytes() == before


@pytest.mark.browser
def test_the_page_draws_its_plots_fits_a_phone_and_fetches_nothing(run, sample, tmp_path):
    run(sample, "--out", tmp_path / "card.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, fetched = browser.new_page(viewport={"width": 390, "height": 800}), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto((tmp_path / "card.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert [page.locator(f"#days {dots}").count() for dots in (".dot", ".dot.partial")] == [14, 2]
        bars = [bar.bounding_box()["width"] for bar in page.locator("#failures .bar").all()]
        assert bars[1] / bars[0] == pytest.approx(187 / 214, abs=0.01)
        assert len(fetched) == 1
