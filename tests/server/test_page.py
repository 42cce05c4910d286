"""The page, as a user works it in Chromium."""

import re

import pytest
from chat_page import ChatPage, delta, event
from playwright.sync_api import expect
from serving import DATA, wait_until

PHONE = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True}
LONG = "A paragraph.\n\n" * 60
AT_END = "document.documentElement.scrollHeight - scrollY - innerHeight < 2"


def contents(chat):
    return [message["content"] for message in chat.request()["messages"]]


def test_the_model_answers_as_it_does_through_the_api_with_every_setting(open_chat, server):
    chat = open_chat()
    settings = {"Temperature": "1.5", "Top-p": "0.9", "Top-k": "50", "Min-p": "0.01", "Max tokens": "12", "Seed": "3"}
    chat.configure({"System message": "Be brief."} | settings)
    chat.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    chat.send("Why does iron rust?")
    chat.button("Copy").click()

    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why does iron rust?"}]
    sampling = {"temperature": 1.5, "top_p": 0.9, "top_k": 50, "min_p": 0.01, "max_tokens": 12, "seed": 3}
    expected = server.ask("/v1/chat/completions", messages=messages, **sampling)["choices"][0]["message"]["content"]
    assert chat.page.evaluate("navigator.clipboard.readText()") == expected
    expect(chat.page.locator(".speed")).to_have_text(re.compile(r"12 tokens · [\d.]+ tokens/s"))
    expect(chat.page.locator(".note")).to_contain_text("cut off")
    expect(chat.page.locator("#model")).to_have_text("tiny")


def test_an_adapter_is_chosen_from_a_menu_and_stays_chosen(open_chat, serve, tiny_model):
    chat = open_chat(serve(tiny_model, "--adapter", DATA / "training" / "chats").url, scripted=True)
    chat.send("a")
    assert chat.request()["model"] == "tiny"
    chat.finish("b")
    chat.page.get_by_label("Adapter").select_option("chats")
    chat.page.reload()
    chat.send("c")
    assert chat.request()["model"] == "chats"


def test_a_message_that_the_server_refuses_does_not_spoil_the_next(open_chat):
    chat = open_chat()
    chat.configure({"Max tokens": "2"})
    chat.send("x " * 3000)
    expect(chat.page.locator(".error")).to_contain_text(re.compile("2,?500"))
    chat.send("Hi")
    expect(chat.page.locator(".speed").last).to_contain_text("2 tokens")
    expect(chat.prompts).to_have_text(["x " * 3000, "Hi"])


def test_the_page_asks_for_a_key_until_it_is_right_and_stop_frees_the_server(open_chat, serve, endless_model):
    server = serve(endless_model, "--api-key", "right", "--threads", "1")
    chat = open_chat(server.url)
    chat.button("Cancel").click()
    chat.configure({"Max tokens": "900000"})
    chat.page.route(
        "**/completions", lambda to: to.continue_(post_data=to.request.post_data_json | {"ignore_eos": True})
    )
    chat.send("Hi")
    for key, reason in [("wrong", "Enter the key"), ("right", "did not accept")]:
        expect(chat.page.get_by_role("dialog")).to_contain_text(reason)
        chat.page.keyboard.type(key + "\n")
    expect(chat.page.locator(".speed")).to_contain_text("about")
    chat.page.keyboard.press("Escape")
    authorization = {"Authorization": "Bearer right"}
    wait_until(lambda: "ingot_requests_abandoned_total 1" in server.get("/metrics", authorization).text)

    chat.page.reload()
    expect(chat.page.locator("#model")).to_have_text("endless")
    assert "right" not in chat.page.evaluate("Object.values(localStorage)")


def test_the_page_asks_for_nothing_outside_a_proxys_prefix(open_chat, server):
    chat = open_chat("about:blank")
    prefix, requests = f"{server.url}/models/a/", []
    chat.page.on("request", lambda request: requests.append(request.url))
    chat.page.route(
        f"{prefix}**", lambda route: route.fulfill(response=route.fetch(url=route.request.url.replace("/models/a", "")))
    )
    chat.page.goto(prefix)
    chat.configure({"Max tokens": "2"})
    chat.send("Hi")
    expect(chat.page.locator(".speed")).to_contain_text("2 tokens")
    assert f"{prefix}v1/chat/completions" in requests
    assert [url for url in requests if not url.startswith(prefix)] == []


def test_a_reply_streams_with_folded_reasoning_and_the_servers_speed(chat):
    chat.send("Why?")
    chat.write(": a comment\r\n\r\n" + delta(reasoning_content="Let me *see*.") + delta(content="鉄 is"), piece=1)
    expect(chat.reply).to_have_text("鉄 is")
    expect(chat.page.get_by_text("Let me")).to_be_hidden()
    chat.page.get_by_text("Reasoning").click()
    expect(chat.page.locator(".reasoning")).to_have_text("Let me see.")

    chat.write(delta(content=" iron."))
    chat.write(event(choices=[], usage={"completion_tokens": 7}, timings={"predicted_per_second": 12.34}))
    chat.finish()
    expect(chat.page.locator(".speed")).to_have_text("7 tokens · 12.3 tokens/s")
    expect(chat.page.get_by_role("status")).to_have_text("鉄 is iron.")
    chat.send("And?")
    assert [(message["role"], message["content"]) for message in chat.request()["messages"]] == [
        ("user", "Why?"),
        ("assistant", "鉄 is iron."),
        ("user", "And?"),
    ]


def test_stop_ends_the_request_and_keeps_the_reply_and_the_next_draft(chat):
    chat.send("Count")
    chat.write(delta(content="One,"))
    chat.send("Too early")
    chat.button("Stop").click()
    assert chat.page.evaluate("calls.map((call) => call.signal.aborted)") == [True]
    expect(chat.reply).to_have_text("One,")
    expect(chat.page.locator(".note")).to_have_text("You stopped this reply.")
    expect(chat.draft).to_have_value("Too early")
    expect(chat.draft).to_be_focused()


def test_retry_edit_and_new_chat_can_each_be_undone(chat):
    chat.exchange("a", "A")
    chat.exchange("b", "B")
    chat.button("Retry").click()
    assert contents(chat) == ["a", "A", "b"]
    chat.finish("B2")
    chat.button("Undo").click()
    expect(chat.reply).to_have_text("B")

    chat.turns.first.get_by_role("button", name="Edit").click()
    chat.page.keyboard.type("x\n")
    assert contents(chat) == ["ax"]
    chat.button("Undo").click()
    expect(chat.prompts).to_have_text(["a", "b"])

    chat.button("New chat").click()
    expect(chat.turns).to_have_count(0)
    chat.button("Undo").click()
    chat.page.reload()
    expect(chat.page.locator(".reply")).to_have_text(["A", "B"])


@pytest.mark.parametrize("secure", [True, False])
def test_copy_gives_the_replys_source_or_the_code_alone(chat, secure):
    chat.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    chat.page.evaluate("window.clipboard = navigator.clipboard")
    if not secure:
        chat.page.evaluate("delete Navigator.prototype.clipboard")
    code = f"all:\n\techo '<{secure}>' *a*"
    source = f"**Run**\n```sh\n{code}\n```"
    chat.exchange("How?", source)
    for name, text in [("Copy code", code), ("Copy", source)]:
        chat.button(name).click()
        assert chat.page.evaluate("clipboard.readText()") == text


def test_only_the_settings_that_are_filled_in_are_sent(chat):
    chat.configure({"System message": "Be brief.", "Temperature": "0", "Top-p": "1.5"})
    chat.send("Hi")
    expect(chat.page.get_by_label("Top-p")).to_be_focused()
    chat.page.get_by_label("Top-p").fill("")
    chat.button("Done").click()
    chat.button("Send").click()
    body = chat.request()
    assert body.keys() == {"model", "messages", "stream", "stream_options", "temperature"}
    assert body["temperature"] == 0
    assert body["messages"] == [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]


def test_a_reload_keeps_the_draft_and_a_reply_that_was_running(chat):
    chat.send("Count")
    chat.write(delta(content="One,"))
    chat.draft.fill("Next")
    chat.page.reload()
    expect(chat.reply).to_have_text("One,")
    expect(chat.page.locator(".note")).to_have_text("The reply was interrupted.")
    expect(chat.draft).to_have_value("Next")


def test_two_tabs_share_the_settings_and_keep_their_own_conversations(chat):
    chat.exchange("both", "1")
    other = ChatPage(chat.page.context.new_page(), chat.page.url, scripted=True)
    other.exchange("second", "2")
    other.configure({"Seed": "7"})
    expect(chat.page.get_by_label("Seed")).to_have_value("7")
    chat.configure({"Top-k": "3"})
    chat.exchange("first", "3")
    for tab, own in [(chat, "first"), (other, "second")]:
        tab.page.reload()
        expect(tab.prompts).to_have_text(["both", own])
        tab.send("more")
        assert (tab.request()["seed"], tab.request()["top_k"]) == (7, 3)


def test_damaged_storage_gives_an_empty_chat(chat):
    chat.exchange("a", "A")
    for stored in ["{", '[{"prompt": 1}]']:
        chat.page.evaluate("(text) => Object.keys(sessionStorage).forEach((key) => sessionStorage[key] = text)", stored)
        chat.page.reload()
        chat.exchange("b", "B")
        expect(chat.prompts).to_have_text(["b"])


def test_the_chat_works_without_storage_and_says_so(chat):
    chat.page.add_init_script("Storage.prototype.setItem = Storage.prototype.getItem = () => { throw new Error() }")
    chat.page.reload()
    chat.exchange("a", "A")
    expect(chat.reply).to_have_text("A")
    expect(chat.page.locator("#notice")).to_contain_text("a reload will lose")


@pytest.mark.parametrize(
    ("failure", "message", "reply"),
    [
        (None, "The server cannot be reached", ""),
        ({"status": 502, "body": "<h1>Bad Gateway</h1>"}, "The server answered 502", ""),
        ({"status": 503, "json": {"error": {"message": "<b>Full</b>"}}}, "<b>Full</b>", ""),
        ({"body": delta(content="Half")}, "The connection was lost", "Half"),
        ({"body": delta(content="Half") + event(error={"message": "No memory"})}, "No memory", "Half"),
    ],
)
def test_a_failure_is_explained_and_the_message_can_be_sent_again(open_chat, failure, message, reply):
    chat = open_chat()
    chat.page.route("**/completions", lambda route: route.fulfill(**failure) if failure else route.abort())
    chat.send("Precious words")
    expect(chat.page.locator(".error")).to_contain_text(message)
    expect(chat.page.get_by_role("status")).to_contain_text(message)
    expect(chat.reply).to_have_text(reply)

    chat.page.route("**/completions", lambda route: route.fulfill(body=delta(content="Well") + "data: [DONE]\n\n"))
    chat.button("Retry").click()
    expect(chat.reply).to_have_text("Well")
    expect(chat.prompts).to_have_text(["Precious words"])


def test_the_keyboard_alone_does_everything(chat):
    keyboard = chat.page.keyboard

    def reach(name, key="Shift+Tab"):
        for _ in range(12):
            keyboard.press(key)
            if chat.button(name).and_(chat.page.locator(":focus")).count():
                return keyboard.press("Enter")
        return pytest.fail(f"{key} does not reach {name}")

    for key in ["a", "Shift+Enter", "b", "Enter"]:
        keyboard.press(key)
    assert contents(chat) == ["a\nb"]
    reach("Edit")
    keyboard.press("Escape")  # Closes the editor, and leaves the reply running.
    expect(chat.button("Edit")).to_be_focused()
    expect(chat.button("Stop")).to_be_visible()
    keyboard.press("Escape")
    reach("Retry", "Tab")
    chat.finish("Done")
    reach("Settings")
    keyboard.type("Be brief.")
    reach("Done", "Tab")
    reach("New chat")
    keyboard.type("c\n")
    assert contents(chat) == ["Be brief.", "c"]


def test_the_enter_that_ends_a_composition_sends_nothing(chat):
    input_method = chat.page.context.new_cdp_session(chat.page)
    input_method.send("Input.imeSetComposition", {"text": "てつ", "selectionStart": 2, "selectionEnd": 2})
    input_method.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    input_method.send("Input.insertText", {"text": "鉄"})
    chat.page.keyboard.press("Enter")
    assert contents(chat) == ["鉄"]


def test_the_view_follows_a_reply_unless_the_user_scrolled_up(chat):
    chat.send("Go on")
    chat.write(delta(content=LONG))
    assert chat.page.evaluate(f"scrollY > 0 && {AT_END}")
    chat.page.evaluate("scrollBy(0, -30)")
    top = chat.page.evaluate("scrollY")
    chat.write(delta(content=LONG))
    chat.page.keyboard.type("Typing")
    assert chat.page.evaluate("scrollY") == top
    chat.button("Scroll to the end").click()
    chat.finish(LONG)
    assert chat.page.evaluate(AT_END)


def test_a_selection_outlives_the_next_tokens(chat):
    chat.send("Go on")
    chat.write(delta(content="Iron and"))
    chat.reply.locator("p").dblclick(position={"x": 8, "y": 12})
    chat.finish(" copper.\n\nMore.")
    assert chat.page.evaluate("getSelection().toString()") == "Iron"


def test_a_phone_never_scrolls_sideways_and_its_enter_starts_a_line(open_chat):
    chat = open_chat(scripted=True, **PHONE)
    chat.draft.press_sequentially("a\n")
    expect(chat.draft).to_have_value("a\n")
    word = "w" * 200
    chat.exchange(word, f"{word} `{word}`\n```{word}\n{word}\n```\n|{word}|b|\n|-|-|\n\n{'- ' * 12}{word}")
    assert chat.page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    expect(chat.button("Send")).to_be_in_viewport(ratio=1)


def contrast(first, second):
    """Of two colours given as `rgb(...)`, by WCAG 2."""

    def luminance(colour):
        channels = [int(channel) / 255 for channel in colour[4:-1].split(",")]
        red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    return max(luminance(first), luminance(second)) / min(luminance(first), luminance(second))


def test_the_theme_follows_the_system_or_the_setting_and_both_are_legible(chat):
    def colour(name):
        script = "(name) => { model.style.color = `var(--${name})`; return getComputedStyle(model).color }"
        return chat.page.evaluate(script, name)

    def is_dark():
        return contrast(colour("ground"), "rgb(0, 0, 0)") < 2

    for scheme in ["light", "dark"]:
        chat.page.emulate_media(color_scheme=scheme)
        assert is_dark() == (scheme == "dark")
        grounds = [colour(name) for name in ["ground", "raised", "sunken"]]
        for text in ["ink", "faint", "copper", "patina", "steel", "alarm"]:
            ink = colour(text)
            assert min(contrast(ink, ground) for ground in grounds) >= 4.5, (scheme, text)
    chat.button("Settings").click()
    chat.page.get_by_label("Theme").select_option("Light")
    chat.page.reload()
    assert not is_dark()
