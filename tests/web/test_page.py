"""The built site in a real browser, which can reach nothing but the test's own server.

The jobs are steps of one test, so that they share a build and a start of the engine however the suite is divided.
"""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import pytest

import derive
from derive.cli import main
from derive.codegen.modules import module

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = pytest.mark.skipif(not (shutil.which("chromium") and shutil.which("npm")), reason="needs Chromium and npm")

PATIENCE = 60_000  # ms
HOSTILE = '<img src=x onerror="document.title=1">'


def ask(page, question, **fields):
    page.evaluate("address => { location.hash = address }", urlencode({"q": question, **fields}))
    expect(page.locator("[name=q]")).to_have_value(question)


def shows(page, where, tex):
    expect(page.locator(f"{where} annotation").filter(has_text=tex).first).to_be_attached()


def copied(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    expect(page.locator("#copied")).to_have_text("Copied.")
    return page.evaluate("navigator.clipboard.readText()")


def examples_show_without_the_engine_and_a_failed_download_can_be_tried_again(page):
    page.get_by_role("link", name="The sigmoid's derivative").click()
    shows(page, "#result", "y(1 - y)")
    expect(page.locator("#plot .curve")).to_have_count(2)
    expect(page.locator("#status")).to_contain_text("did not load")
    page.context.unroute("**/packages.zip.gzip")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#status progress")).to_be_visible()


def the_preview_follows_the_keyboard(page):
    page.fill("[name=q]", r"x + \fraq{1}{2}")
    expect(page.locator("#reading mark")).to_have_text(r"\fraq")
    expect(page.locator("[name=q]")).to_have_attribute("aria-invalid", "true")
    page.fill("[name=q]", r"\|Xw - y\|^2")
    expect(page.locator("#reading .kinds")).to_contain_text("as a matrix")
    for _ in "button", "task", "wrt", "assume", "X", "w":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    shows(page, "#result", r"2X^{\top}(Xw - y)")
    assert "wrt=w" in page.url
    page.go_back()
    shows(page, "#result", "y(1 - y)")


def each_task_gives_the_terminal_s_answer(page):
    questions = [
        r"\arg\max_p a \log p + b \log(1 - p)",
        r"\int_0^1 x e^x dx",
        r"\nabla_x \log \sum_i e^{a_i^T x}",
        r"\log \sigma(x) = x + \log \sigma(-x)",
    ]
    for question in questions:
        ask(page, question)
        assert copied(page, "LaTeX") == derive.ask(question).latex()
        expect(page.locator(".katex-error")).to_have_count(0)


def steps_are_brief_or_full_with_their_rules(page):
    found = derive.diff(question := "y = x^2/(1 + e^-x)")
    ask(page, question)
    for name, shown in ("Brief", found.brief()), ("Full", found):
        page.get_by_role("button", name=name).click()
        expect(page.locator("#steps .badge.proved")).to_have_count(len(shown.steps))
        assert copied(page, "Markdown") == shown.markdown()
    expect(page.locator("#steps .why").nth(1)).to_contain_text(found.steps[1].rule)
    assert copied(page, "Link") == page.url


def a_slider_moves_the_curves_and_code_is_made(page):
    ask(page, "a x^2", wrt="x")
    shows(page, "#result", "2ax")
    before = page.locator("path.curve1").get_attribute("d")
    page.get_by_role("slider").press("End")
    expect(page.locator("#plot output")).to_have_text("5")
    expect(page.locator("path.curve1")).not_to_have_attribute("d", before)
    for name, target in ("NumPy", "numpy"), ("PyTorch", "torch"), ("JAX", "jax"):
        assert copied(page, name) == module(derive.parse("a x^2"), target, ["x"])
    ask(page, "erf(x)")
    assert "special.erf(x)" in copied(page, "NumPy")


def practice_hides_the_steps_and_marks_an_answer(page):
    ask(page, "x^2 sin(x)", practice="on")
    expect(page.locator("#attempt")).to_be_visible()
    expect(page.locator("#result:visible, #graph:visible, .step:visible")).to_have_count(0)
    for typed, verdict in ("2x cos(x)", "wrong"), ("x(x cos x + 2 sin x)", "proved"):
        page.fill("[name=typed]", typed)
        page.keyboard.press("Enter")
        expect(page.locator("#mark .badge")).to_have_text(verdict)
    for count in range(1, page.locator(".step").count() + 1):
        page.get_by_role("button", name="Show the next step").click()
        expect(page.locator(".step:visible")).to_have_count(count)
    expect(page.locator("#result")).to_be_visible()


def the_wrong_line_is_marked(page):
    page.get_by_role("link", name="Check my work").click()
    page.get_by_role("button", name="Try a sample").click()
    expect(page.locator("li.wrong code")).to_have_text("= y (1 + y)")
    with_macros = f"---\nmath:\n  '\\two': '2'\n---\n{HOSTILE}\n\n$(a + b)^2 = a^2 - \\two ab + b^2$"
    for notes in with_macros, ".. math::\n\n   (a + b)^2 = a^2 + ab + b^2":
        page.fill("[name=text]", notes)
        page.keyboard.press("Control+Enter")
        expect(page.locator("li.wrong code")).to_have_text(notes.splitlines()[-1])
        expect(page.locator("img")).to_have_count(0)


def what_a_link_carries_stays_text(page):
    for question in HOSTILE, r"\href{javascript:document.title=1}{x}":
        ask(page, question)
        expect(page.locator(".mistake pre").first).to_contain_text(question[:8])
    ask(page, "<b>one</b>=1/2 <i>two=1/2", task="huffman")
    expect(page.locator("#result table")).to_contain_text("<b>one</b>")
    expect(page.locator("main img, #answer b, #answer a, #reading a")).to_have_count(0)


def korean_in_the_dark_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    ask(page, "y = log(1 + x^2)")
    page.get_by_role("button", name="한국어").click()
    expect(page.locator("#steps")).to_contain_text("연쇄 법칙")
    paper = partial(page.evaluate, "Number(getComputedStyle(document.body).backgroundColor.match(/[0-9]+/)[0])")
    assert paper() > 200
    page.emulate_media(color_scheme="dark")
    assert paper() < 50
    page.click("#theme")
    assert paper() > 200
    for link in page.locator("#examples a").all():
        link.dispatch_event("click")
        expect(page.locator("#steps .katex").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        expect(page.locator(".katex-error")).to_have_count(0)


def a_long_question_is_stopped(page):
    ask(page, "tan(x^x)/erf(sin x)", task="diff", order="20")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("html")).not_to_have_attribute("data-engine", "working")
    expect(page.locator("#answer:visible, #failure .mistake")).to_have_count(0)
    ask(page, "x^7")
    shows(page, "#result", "7x^6")


JOBS = [
    examples_show_without_the_engine_and_a_failed_download_can_be_tried_again,
    the_preview_follows_the_keyboard,
    each_task_gives_the_terminal_s_answer,
    steps_are_brief_or_full_with_their_rules,
    a_slider_moves_the_curves_and_code_is_made,
    practice_hides_the_steps_and_marks_an_answer,
    the_wrong_line_is_marked,
    what_a_link_carries_stays_text,
    korean_in_the_dark_on_a_phone,
    a_long_question_is_stopped,
]


@pytest.fixture
def address(tmp_path):
    """In a folder of a plain file host, over a site of an earlier build."""
    folder = tmp_path / "course/derive"
    (older := folder / "app-0123456789ab").mkdir(parents=True)
    (other := folder / "CNAME").touch()
    assert main(["web", "-o", str(folder)]) == 0
    assert other.exists() and not older.exists()
    assert sum(path.stat().st_size for path in folder.rglob("*")) < 30e6
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as host:
        threading.Thread(target=host.serve_forever).start()
        yield f"http://127.0.0.1:{host.server_port}/course/derive/"
        host.shutdown()


def test_each_job_in_a_browser(address):
    faults = []
    expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver:
        cut_off = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=[cut_off])
        context = browser.new_context(locale="en", permissions=["clipboard-read", "clipboard-write"])
        context.set_default_timeout(PATIENCE)
        context.route(lambda url: not url.startswith(address), lambda route: route.abort())
        context.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        context.route("**/packages.zip.gzip", lambda route: route.fulfill(status=503))
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.goto(address)
        for job in JOBS:
            job(page)
    assert faults == []
