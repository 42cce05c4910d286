"""Writes docs/page.png: a real model's reply, through the real server."""

from chat_page import ChatPage, launch
from playwright.sync_api import sync_playwright
from serving import ROOT, Server

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
PROMPT = "How do I convert Celsius to Fahrenheit in Python?"


def main() -> None:
    server = Server(MODEL)
    try:
        with sync_playwright() as playwright, launch(playwright) as browser:
            page = browser.new_page(viewport={"width": 880, "height": 620}, device_scale_factor=1.25)
            chat = ChatPage(page, server.url)
            chat.configure({"Temperature": "0"})
            chat.send(PROMPT)
            chat.wait()
            page.mouse.move(0, 0)
            page.screenshot(path=ROOT / "docs" / "page.png")
    finally:
        server.stop()


if __name__ == "__main__":
    main()
