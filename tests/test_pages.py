"""Both pages in headless Chromium."""

import shutil

import pytest
from msgspec.structs import replace
from playwright.sync_api import sync_playwright
from support import RIGHT, grade, need, write

from grader.report.pages import class_page

MARKUP = "<img src=x onerror=alert(1)>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


@pytest.fixture(scope="module")
def browser():
    chromium = need(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    page, trouble = browser.new_page(), []
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
    for event in ("dialog", "pageerror", "console"):
        page.on(event, lambda what: trouble.append(what))
    yield page
    page.close()
    assert trouble == []


def names(page):
    return page.locator("#students tbody a").all_inner_texts()


def test_the_class_page_sorts_searches_and_links(page, sample_run):
    page.goto((sample_run[1] / "index.html").as_uri())
    page.get_by_role("button", name="Score").click()
    assert names(page)[0] == "unfinished"
    page.get_by_role("button", name="Score").click()
    assert names(page)[-1] == "unfinished"
    page.fill("#search", "RECIPROCAL")
    assert names(page) == ["wrong_k_upside_down"]
    page.click("#students tbody a")
    page.wait_for_url("**/wrong_k_upside_down.html")
    assert "15.5" in page.inner_text("header")


def test_a_report_has_mathematics_plots_and_the_marked_line(page, sample_run):
    page.goto((sample_run[1] / "reports" / "wrong_tau.html").as_uri())
    assert "adds 1 to ρ₁" in page.inner_text(".first")
    assert page.locator("[id^=cause-]").count() == 1
    assert page.locator("math mfrac").first.bounding_box()["height"] > 25
    assert page.locator("svg .yours").count() == 4
    assert page.inner_text(".marked") == "def negbin_tau(x, r):"
    assert not [s.id for s in sample_run[0].students if s.id != "wrong_tau" and s.id in page.content()]


def test_pages_fit_a_phone(page, sample_run):
    page.set_viewport_size({"width": 360, "height": 700})
    for name in ("index.html", "reports/wrong_tau.html", "reports/unfinished.html", "reports/wrong_raises.html"):
        page.goto((sample_run[1] / name).as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_markup_stays_text(page, tmp_path):
    code = RIGHT + f"# </pre>{MARKUP}\ndef gamma_prior(beta, rho):\n    raise ValueError('</script>{MARKUP}')\n"
    name = f'{MARKUP}"#?'
    write(tmp_path, {f"in/{name}.py": code, "out/overrides.csv": f"id,comment\n{name},{MARKUP}"})
    grade(tmp_path / "in", tmp_path / "out")
    page.goto((tmp_path / "out" / "index.html").as_uri())
    assert names(page) == [name] and f"</script>{MARKUP}" in page.inner_text("#review")
    assert page.locator("img").count() == 0
    page.click("#students tbody a")
    page.wait_for_url("**/reports/*")
    assert page.inner_text("h1") == name and f"# </pre>{MARKUP}" in page.inner_text("main")
    assert page.locator("img, script").count() == 0


def test_three_thousand_students_are_all_searchable(page, sample_run, tmp_path):
    results = sample_run[0]
    crowd = [replace(results.students[n % 12], id=f"s{n}", name="José" * (n == 2999)) for n in range(3000)]
    page.goto((write(tmp_path, {"index.html": class_page(replace(results, students=crowd))}) / "index.html").as_uri())
    assert page.inner_text("#count") == "200 of 3000 shown"
    page.fill("#search", "jose")
    assert names(page) == ["José"]
