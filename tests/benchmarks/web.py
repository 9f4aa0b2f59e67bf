"""The web page in Chromium: the wait for the examples, for a first answer and for later ones, and the download."""

import os
import re
import shutil
import statistics
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import sync_playwright

from derive.web import server, site

COURSE = Path(__file__).parents[2] / "docs/course"
sent = []


def counted(handler, source, target):
    sent.append(os.fstat(source.fileno()).st_size)
    shutil.copyfileobj(source, target)


def questions():
    """Those of the course. A thin space sets each apart from any example, whose answer is stored."""
    for path in sorted(COURSE.glob("*.md")):
        for text, lines in re.findall(r"^```\{derive\} (.*)\n((?::.*\n)*)", path.read_text("utf-8"), re.MULTILINE):
            options = dict(re.findall(r":(wrt|assume|order|around): (.*)", lines))
            task = "taylor" if "around" in options else "diff" if "order" in options else ""
            yield {"q": text + r" \,", "task": task, **options}


def visit(page, address, name):
    page.goto("about:blank")
    sent.clear()
    start = time.perf_counter()
    page.goto(address, wait_until="commit")
    page.wait_for_selector(".example .katex")
    examples = time.perf_counter() - start
    page.fill("[name=q]", "x^2 e^-x")
    page.keyboard.press("Enter")
    page.wait_for_selector("#result")
    print(f"| {name} | {examples:.2f} s | {time.perf_counter() - start:.1f} s | {sum(sent) / 1e6:.2f} MB |")


WAIT = """address => new Promise((done) => {
    const [answer, start] = [document.getElementById("answer"), performance.now()];
    const drawn = () => answer.hidden || requestAnimationFrame(() => done(performance.now() - start));
    new MutationObserver(drawn).observe(answer, { attributes: true });
    location.hash = address;
})"""

server.Handler.copyfile = counted
with tempfile.TemporaryDirectory() as folder, server.listen(folder, 0) as host, sync_playwright() as driver:
    site.build(folder)
    threading.Thread(target=host.serve_forever, daemon=True).start()
    browser = driver.chromium.launch_persistent_context(f"{folder}/profile", executable_path=shutil.which("chromium"))
    with browser:
        page = browser.new_page()
        print("| Visit | Examples | First answer | Download |\n| --- | --- | --- | --- |")
        for name in "The first", "The next":
            visit(page, f"http://127.0.0.1:{host.server_port}/", name)
        times = [page.evaluate(WAIT, urlencode(question)) / 1000 for question in questions()]
        print(f"\n{len(times)} later answers: median {statistics.median(times):.2f} s, longest {max(times):.1f} s\n")
