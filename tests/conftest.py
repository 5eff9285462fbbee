import atexit
import os
import shutil
import tempfile
from functools import partial

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# The processes of one test run share a cache, which is not the user's.
if "grader-tests-" not in os.environ.get("XDG_CACHE_HOME", ""):
    os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(prefix="grader-tests-")
    atexit.register(shutil.rmtree, os.environ["XDG_CACHE_HOME"], ignore_errors=True)

import pytest
from hypothesis import HealthCheck, settings
from support import SAMPLES, grade, need, unpacked_kit

from grader.cases.draws import drawing, user_cache
from grader.instructor.course import grading
from grader.runtime.launch import launcher

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hundreds of classes are graded here, and drawing for each would take longer than the grading does.
grading.drawing = partial(drawing, cache=user_cache())

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


@pytest.fixture(scope="session")
def sample_run(tmp_path_factory):
    """The sample class's results, and the folder that holds them. Tests only read it."""
    out = tmp_path_factory.mktemp("sample")
    return grade(SAMPLES, out), out


@pytest.fixture(scope="session")
def kit(tmp_path_factory):
    return unpacked_kit(tmp_path_factory.mktemp("kit"))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = need(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@pytest.fixture
def page(browser):
    """A page that must open no dialog, raise no error and ask for nothing beyond this machine."""
    context, trouble = browser.new_context(), []
    context.on(
        "request",
        lambda request: request.url.startswith(("file:", "http://127.0.0.1", "chrome")) or trouble.append(request.url),
    )
    context.on("console", lambda message: "Content Security Policy" in message.text and trouble.append(message.text))
    for event in ("dialog", "weberror"):
        context.on(event, trouble.append)
    yield context.new_page()
    context.close()
    assert trouble == []


@pytest.fixture
def firefox():
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = need(shutil.which("firefox") or shutil.which("firefox-esr"), "Firefox")
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)
    with webdriver.Firefox(
        options, webdriver.FirefoxService(need(shutil.which("geckodriver"), "geckodriver"))
    ) as driver:
        yield driver


@pytest.fixture(scope="module")
def workers():
    with launcher(None) as started:
        yield started
