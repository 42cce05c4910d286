"""Another site's page, in a real browser, can neither use the server nor read from it."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect
from serving import wait_until

BODY = json.dumps({"prompt": "Hi", "max_tokens": 1})

# Each makes one request, and gives whether the page learnt anything from the answer.
ATTEMPTS = {
    "fetch": "fetch(models).then(() => true, () => false)",
    "fetch of JSON": """fetch(completions, {method: "POST", body, headers: {"Content-Type": "application/json"}})
        .then(() => true, () => false)""",
    "no-cors POST without a type or a referrer": """fetch(completions,
        {method: "POST", body: new Blob([body]), mode: "no-cors", referrerPolicy: "no-referrer"})
        .then(() => true, () => false)""",
    "beacon": "!navigator.sendBeacon(completions, new Blob([body], {type: 'application/x-www-form-urlencoded'}))",
    "form": """new Promise((resolve) => {
        const frame = add("iframe", {name: "answer"});
        const form = add("form", {method: "POST", action: completions, enctype: "text/plain", target: "answer"});
        form.append(add("input", {name: `${body.slice(0, -1)}, "user": "`, value: '"}'}));
        frame.onload = () => resolve(frame.contentDocument !== null);
        form.submit();
    })""",
    "script": "loads('script', `${server}/page/main.js`)",
    "image": "loads('img', `${server}/page/ingot.svg`)",
    "frame": "loads('iframe', models).then(() => document.body.lastChild.contentDocument !== null)",
    "WebSocket": """new Promise((resolve) => Object.assign(new WebSocket(models),
        {onopen: () => resolve(true), onerror: () => resolve(false)}))""",
}
TOOLS = """
    const [models, completions] = [`${server}/v1/models`, `${server}/v1/completions`];
    const add = (tag, fields) => document.body.appendChild(Object.assign(document.createElement(tag), fields));
    const loads = (tag, src) =>
        new Promise((resolve) => add(tag, {src, onload: () => resolve(true), onerror: () => resolve(false)}));
"""


@pytest.fixture(scope="module")
def site_port(tmp_path_factory):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path_factory.mktemp("site"))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=[0.01]).start()
        yield site.server_port
        site.shutdown()


@pytest.fixture
def page(browser):
    with browser.new_page() as page:
        yield page


def attempt(page, name, url):
    return page.evaluate(f"([server, body]) => {{ {TOOLS} return {ATTEMPTS[name]}; }}", [url, BODY])


def refusals(server):
    return server.metric("ingot_responses_total", status="403")


# A browser sends no Sec-Fetch-Site to a name that it does not trust, such as one that --allow-host lists.
@pytest.mark.parametrize(("site", "host"), [("a.test", "127.0.0.1"), ("127.0.0.1", "127.0.0.1"), ("a.test", "b.test")])
def test_the_server_refuses_each_request_of_another_origin(page, serve, tiny_model, site_port, site, host):
    server = serve(tiny_model, "--allow-host", "b.test", "--threads", "1")
    page.goto(f"http://{site}:{site_port}")
    for count, name in enumerate(ATTEMPTS, 1):
        assert attempt(page, name, f"http://{host}:{server.port}") is False, name
        wait_until(lambda count=count: refusals(server) >= count)
    assert server.metric("ingot_generated_tokens_total") == 0

    page.evaluate(f"([server]) => {{ {TOOLS} return loads('iframe', server) }}", [f"http://{host}:{server.port}"])
    assert page.frames[-1].url.startswith("chrome-error:")


def test_an_origin_that_is_allowed_can_use_the_server(page, serve, tiny_model, site_port):
    site = f"http://a.test:{site_port}"
    server = serve(tiny_model, "--allow-origin", site, "--threads", "1")
    page.goto(site)
    assert attempt(page, "fetch of JSON", server.url) is True
    wait_until(lambda: server.metric("ingot_generated_tokens_total") == 1)


def test_a_name_that_was_rebound_to_this_machine_is_refused(page, server):
    assert page.goto(f"http://rebound.test:{server.port}").status == 403
    # This document has the origin that the other site's page would have.
    script = """(body) => Promise.all([fetch("v1/models"), fetch("metrics"),
        fetch("v1/completions", {method: "POST", body, headers: {"Content-Type": "application/json"}}),
    ].map(async (response) => (await response).status))"""
    assert page.evaluate(script, BODY) == [403, 403, 403]


def test_with_a_key_the_page_opens_under_any_name_and_asks_for_it(page, serve, tiny_model):
    server = serve(tiny_model, "--api-key", "right", "--threads", "1")
    page.goto(f"http://machine.test:{server.port}")
    page.locator("input[type=password]").fill("right")
    page.keyboard.press("Enter")
    expect(page.locator("#model")).to_have_text("tiny")


def test_a_link_opens_the_page_but_gives_no_hold_on_it(page, server, site_port):
    page.goto(f"http://a.test:{site_port}")
    with page.expect_popup() as opened:
        page.evaluate("(url) => { window.opened = open(url) }", server.url)
    expect(opened.value.locator("#model")).to_have_text("tiny")
    assert opened.value.evaluate("opener") is None
    page.wait_for_function("opened.closed")
