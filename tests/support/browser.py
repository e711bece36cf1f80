"""A pytest plugin for tests in real Chromium. A script error, a blocked resource or a 500 fails the test."""

import os
import shutil
from pathlib import Path

import pytest
from django.conf import settings
from django.db import connections
from django.test import Client
from playwright.sync_api import expect, sync_playwright

AXE = Path(__file__).parent / "axe-core" / "axe.min.js"
WIDE = {"width": 1360, "height": 860}
PHONE = {"width": 390, "height": 800}
PATIENCE_MS = 30_000


@pytest.fixture(scope="module")
def chromium(django_db_setup, django_db_blocker):
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is missing: apt-get install chromium")
    expect.set_options(timeout=PATIENCE_MS)
    # Playwright keeps an event loop in this thread. Django takes that for async code, and opens connections
    # of its own for it, so the loop lasts for one module only and those connections end with it.
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()
        with django_db_blocker.unblock():
            connections.close_all()


@pytest.fixture
def browse(chromium, live_server, transactional_db):
    """`browse(account, "/inbox/")` gives a Playwright page, signed in unless the account is None."""
    contexts, faults = [], []

    def note_console(message):
        # A refused page is logged as a failed resource; note_response judges those.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def note_response(response):
        if response.status >= 500 or (response.status >= 400 and settings.STATIC_URL in response.url):
            faults.append(f"{response.status} from {response.url}")

    def open_page(account, path="/", *, phone=False, dark=False):
        context = chromium.new_context(
            base_url=live_server.url,
            viewport=PHONE if phone else WIDE,
            color_scheme="dark" if dark else "light",
            reduced_motion="reduce",
            permissions=["clipboard-read", "clipboard-write"],
        )
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        if account:
            client = Client()
            client.force_login(account)
            name = settings.SESSION_COOKIE_NAME
            context.add_cookies([{"name": name, "value": client.cookies[name].value, "url": live_server.url}])
        page = context.new_page()
        page.on("console", note_console)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("response", note_response)
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def check_page():
    """`check_page(page, "name")` fails on what axe finds against WCAG 2.2 AA, and on sideways scrolling.

    With SCREENSHOTS set to a folder, it also saves the page there: wide and phone, light and dark.
    """

    def check(page, name):
        page.wait_for_load_state()
        if folder := os.environ.get("SCREENSHOTS"):
            _photograph(page, Path(folder), name)
        page.evaluate(AXE.read_text())
        violations = page.evaluate(
            """async () => {
                const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];
                const found = await axe.run({ runOnly, resultTypes: ["violations"], preload: false });
                return found.violations.flatMap(({ id, nodes }) =>
                    nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
            }"""
        )
        assert not violations, f"{name}:\n" + "\n".join(violations)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{name} scrolls sideways"

    return check


def _photograph(page, folder, name):
    size, theme = page.viewport_size, page.evaluate("document.documentElement.dataset.bsTheme")
    whole = not page.locator("dialog[open]").count()
    for label, viewport in {"wide": WIDE, "phone": PHONE}.items():
        page.set_viewport_size(viewport)
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=folder / f"{name}-{label}-{scheme}.png", full_page=whole)
    page.set_viewport_size(size)
    page.emulate_media(color_scheme=theme)
    if theme:
        expect(page.locator("html")).to_have_attribute("data-bs-theme", theme)
