"""Drives the server's page in Chromium, with the model's replies or scripted ones."""

import json
import shutil
from collections.abc import Callable, Iterator
from typing import Any

import pytest
from playwright.sync_api import Browser, Locator, Page, Playwright, expect, sync_playwright
from serving import PATIENCE, Server

# Playwright's routes give a body all at once, so a stream that a test feeds piece by piece stands in for fetch's.
SCRIPTED_FETCH = """{
  const realFetch = fetch;
  window.calls = [];
  window.fetch = async (path, options) => {
    if (path !== "v1/chat/completions") return realFetch(path, options);
    return new Response(new ReadableStream({start(stream) {
      options.signal.addEventListener("abort", () => stream.error(options.signal.reason));
      calls.push({body: JSON.parse(options.body), signal: options.signal, stream});
    }}));
  };
}"""


def launch(playwright: Playwright) -> Browser:
    """Chromium, whose headless shell takes half the time, or else Chrome. Only names in .test resolve: to loopback."""
    arguments = ["--no-proxy-server", "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    path = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    return playwright.chromium.launch(executable_path=path, channel=None if path else "chrome", args=arguments)


def event(**fields: Any) -> str:
    return f"data: {json.dumps(fields, ensure_ascii=False)}\n\n"


def delta(**fields: str) -> str:
    return event(choices=[{"delta": fields, "finish_reason": None}])


class ChatPage:
    def __init__(self, page: Page, url: str, scripted: bool = False) -> None:
        self.page = page
        self.draft = page.get_by_role("textbox", name="Message", exact=True)
        self.turns = page.locator("article")
        self.reply = self.turns.last.locator(".reply")
        self.prompts = page.locator(".prompt")
        if scripted:
            page.add_init_script(SCRIPTED_FETCH)
        page.goto(url)

    def button(self, name: str) -> Locator:
        return self.page.get_by_role("button", name=name, exact=True).last

    def send(self, text: str) -> None:
        self.draft.fill(text)
        self.draft.press("Control+Enter")

    def wait(self) -> None:
        """Until the reply has ended."""
        expect(self.turns.last).to_have_attribute("aria-busy", "false", timeout=1000 * PATIENCE)

    def configure(self, fields: dict[str, str]) -> None:
        self.button("Settings").click()
        for label, value in fields.items():
            self.page.get_by_label(label).fill(value)
        self.page.keyboard.press("Escape")

    def request(self) -> Any:
        """The body of the scripted request that is running."""
        return self.page.evaluate("""async () => {
          for (let waits = 0; calls.at(-1)?.signal.aborted ?? true; waits++) {
            if (waits > 2000) throw new Error("The page asks for no reply");
            await new Promise((resolve) => setTimeout(resolve, 5));
          }
          return calls.at(-1).body;
        }""")

    def write(self, text: str, piece: int = 1 << 20) -> None:
        """Streams text to the scripted request in pieces of so many bytes, and lets the page draw it."""
        self.request()
        self.page.evaluate(
            """async ([text, piece]) => {
              const bytes = new TextEncoder().encode(text);
              for (let at = 0; at < bytes.length; at += piece) calls.at(-1).stream.enqueue(bytes.slice(at, at + piece));
              for (let frames = 0; frames < 2; frames++) await new Promise(requestAnimationFrame);
            }""",
            [text, piece],
        )

    def finish(self, text: str = "", reason: str = "stop") -> None:
        self.write(event(choices=[{"delta": {"content": text}, "finish_reason": reason}]) + "data: [DONE]\n\n")
        self.wait()

    def exchange(self, prompt: str, reply: str) -> None:
        self.send(prompt)
        self.finish(reply)


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright, launch(playwright) as browser:
        yield browser


@pytest.fixture
def open_chat(browser: Browser, server: Server) -> Iterator[Callable[..., ChatPage]]:
    """Opens the page in a fresh profile. An exception in it, or a breach of its security policy, fails the test."""
    faults: list[str] = []

    def open_page(url: str = server.url, scripted: bool = False, **options: Any) -> ChatPage:
        context = browser.new_context(**options)
        context.on("weberror", lambda fault: faults.append(str(fault.error)))
        context.on("console", lambda line: faults.append(line.text) if "Security Policy" in line.text else None)
        return ChatPage(context.new_page(), url, scripted)

    yield open_page
    for context in browser.contexts:
        context.close()
    assert not faults


@pytest.fixture
def chat(open_chat: Callable[..., ChatPage]) -> ChatPage:
    return open_chat(scripted=True)
