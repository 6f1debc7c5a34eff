"""Debian's Chromium, and a server for it to visit."""

import logging
import re
import shutil
import threading
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

from tests.needs import need
from tests.servers import PATIENCE

# The headless shell has the same engine and no windows, which more than halves a test's work.
_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")

# Without these, Chromium calls on its maker's hosts by itself.
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

# Chromium heeds only the last list of features to disable, so this one repeats Playwright's.
_DISABLED_BY_PLAYWRIGHT = (
    "AimEnabled,AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,"
    "HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,"
    "OptimizationHints,PaintHolding,PreconnectToSearch,SuppressFullscreenFromUnfocusedView,ThirdPartyStoragePartitioning"
)
# Each window would start processes for an address bar that nobody sees, and for a page that may never come.
_UNUSED = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,SpareRendererForSitePerProcess"
_LEAN = ["--disable-gpu", "--no-first-run", f"--disable-features={_DISABLED_BY_PLAYWRIGHT},{_UNUSED}"]

DESKTOP = {"width": 1280, "height": 900}
PHONE = {"width": 360, "height": 740}


expect.set_options(timeout=PATIENCE * 1000)


@contextmanager
def chromium():
    program = need(next(filter(None, map(shutil.which, _PROGRAMS)), None), "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[*_QUIET, *_LEAN])
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def hosting(app):
    """The app on a free port of the loopback address. Gives its URL."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, app, threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=(0.02,))
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        thread.join()


@contextmanager
def visiting(browser, url, key=None, **options):
    """A fresh profile's blank page. At the end: no console error, no request to another host, and no dialog.

    Chromium logs every refused request as an error, so a test that provokes one removes it from `page.errors`.
    """
    with browser.new_context(base_url=url, **{"viewport": DESKTOP} | options) as context:
        context.set_default_timeout(PATIENCE * 1000)
        page = context.new_page()
        page.errors, page.urls = [], []
        context.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        context.on("weberror", lambda failure: page.errors.append(str(failure.error)))
        context.on("dialog", lambda dialog: (page.errors.append(dialog.message), dialog.dismiss()))
        context.on("request", lambda request: page.urls.append(request.url))
        if key:  # the profile shares its cookies with these requests, which draw no page
            form_token = re.search(r'"form_token" value="(\w+)"', context.request.get("/sign-in").text())[1]
            assert (
                context.request.post("/sign-in", form={"form_token": form_token, "key": key}, max_redirects=0).status
                == 303
            )
        yield page
        assert page.errors == []
        assert [each for each in page.urls if not each.startswith((f"{url}/", f"blob:{url}/"))] == []


def sign_in(page, key):
    page.goto("/sign-in")
    page.get_by_label("Your key").fill(key)
    page.keyboard.press("Enter")
    page.wait_for_url("/")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    page.wait_for_load_state()


def shows(page, text, within="main"):
    expect(page.locator(within)).to_contain_text(text)


def was_refused(page, status, text):
    expect(page.get_by_role("alert").filter(has_text=text)).to_be_visible()
    refusals = [error for error in page.errors if f"status of {status}" in error]
    assert refusals
    page.errors[:] = [error for error in page.errors if error not in refusals]


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value
