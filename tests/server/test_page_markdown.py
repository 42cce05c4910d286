"""What the page makes of a reply's text. markdown-it-py is the reference."""

import random

from markdown_it import MarkdownIt
from playwright.sync_api import expect

DOCUMENTS = [
    "# One\n## Two ##\n### *Three*\n#no\n\nUnder\n===\n\nAlso\n---\n\n* * *\ntext\n___",
    "*a* **b** ***c*** _d_ __e__ ~~f~~ **g *h* i** *j **k*** ***l** m* *n**o**p*",
    "snake_case_name, 2 * 3 * 4, ** no **, **open, ~5 to ~6, \\*not\\*, a\\b, **Note:** this, 这**很**好",
    "`a *b*` `` c`d `` ` ` ```e``` `open *f*",
    '[a](https://a.test/x_(y)) [*b* `]`](http://b.test "t") <https://c.test> [d](mailto:d@d.test) [e] a[0](',
    "*a [b*](https://a.test) **[c](https://c.test)** [https://d.test](https://e.test)",
    "- a\n- b\n  - c\n    1. d\n    2. e\n- f\nlazy\n\nafter",
    "Steps:\n1. a\n\n   more\n\n2. b\n   ```py\n   if x:\n       y\n\n   ```\n3. c\n\n- other",
    "7) seven\n8) eight\n\n---\n* a\n\t* tab\n    * spaces",
    "> a\n> > b\n>\n> - c\n>\n> d\nlazy\n\n> next",
    "````md\n```js\n# no *heading*\n```\n````\n~~~\n\ttab\n~~~\n\n    indented\n      code\n\ntext",
    '```cpp\n/* a */ int n = 1\'000; // "b\nputs("\\"c");\n```\n```python\n"""a\nb""" # c\n```',
    "Text\n| a | b | c |\n|---|:-:|--:|\n| `x\\|y` | **z** | |\n\na | b\n--|--\n1 | 2\n\na | b\nc | d",
    "a\r\nb\r\n\r\n- c\r\n",
    "```js\nunclosed(",
]

# The structure of the page's tree and of the reference's, without what only one of them has.
OUTLINES = """async ([source, html]) => {
  const outline = (node, shift) => {
    if (node instanceof Text) return node.data.replace(/^\\n|\\n$/g, "");
    if (node.matches("figcaption")) return "";
    if (node.matches("pre")) return `<pre>${node.textContent.trimEnd()}</pre>`;
    const inside = [...node.childNodes].map((child) => outline(child, shift)).join("");
    if (node.matches("div, figure, li > p")) return inside;
    const tag = node.localName.replace(/\\d/, (level) => level - shift);
    return `<${tag} ${node.href ?? node.start ?? (node.style.textAlign || node.className)}>${inside}</${tag}>`;
  };
  const [{parseMarkdown}, {patch}] = await Promise.all([import("./page/markdown.js"), import("./page/tree.js")]);
  const [whole, streamed, reference] = [0, 1, 2].map(() => document.createElement("div"));
  patch(whole, parseMarkdown(source));
  for (let end = 0; end <= source.length; end++) patch(streamed, parseMarkdown(source.slice(0, end)));
  reference.innerHTML = html;
  const stable = whole.isEqualNode(streamed);
  return {page: outline(whole, 2), reference: outline(reference, 0), text: whole.textContent, stable};
}"""


def test_markdown_has_the_references_structure_whole_and_streamed(chat):
    reference = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    for source in DOCUMENTS:
        html = reference.render(source).replace('style="text-align:', 'class="')
        outlines = chat.page.evaluate(OUTLINES, [source, html])
        assert outlines["page"] == outlines["reference"]
        assert outlines["stable"], source


def test_random_markup_loses_no_letter_and_streams_to_the_same_tree(chat):
    pieces = [*"*_`[]()|>#\\\t", "**", "~~", "\n", "\n", "\n\n", " ", "  ", "- ", "1. ", "\n-|-\n", "\n```\n", *"qqqq"]
    generator = random.Random(1)
    sources = ["".join(generator.choices(pieces, k=30)) for _ in range(300)]
    results = chat.page.evaluate(f"(all) => Promise.all(all.map((source) => ({OUTLINES})([source, ''])))", sources)
    for source, outlines in zip(sources, results, strict=True):
        assert outlines["stable"], source
        assert outlines["text"].count("q") == source.count("q"), source


def test_what_models_write_beside_commonmark_is_read_as_they_mean_it(chat):
    chat.exchange("?", "2*3*4 (see https://a.test/b_c_(d)?e=1).\n\n1. a\n  - b\n\n{\n  c\n}")
    expect(chat.reply.locator("p").first).to_have_text("2*3*4 (see https://a.test/b_c_(d)?e=1).")
    expect(chat.reply.get_by_role("link")).to_have_attribute("href", "https://a.test/b_c_(d)?e=1")
    expect(chat.reply.locator("ol ul")).to_have_text("b")
    assert chat.reply.locator("p").last.inner_text() == "{\n  c\n}"


def test_a_list_runs_in_the_direction_of_its_script(chat):
    chat.exchange("?", "- حديد\n\n1. iron")
    expect(chat.reply.locator("ul")).to_have_css("direction", "rtl")
    expect(chat.reply.locator("ol")).to_have_css("direction", "ltr")


def test_html_and_unsafe_links_stay_text_and_no_image_is_loaded(chat):
    text = (
        "<script>alert(1)</script> <img src=x onerror=alert(1)> <b>&amp;</b> <!-- c --> [a](javascript:alert(1)) "
        "[b](JaVaScRiPt:x) [c](data:text/html,x) [d](/metrics) [e](//a.test) [f](file:///x) <javascript:x>"
    )
    image = chat.page.url + "page/ingot.svg?secret"
    requests = []
    chat.page.on("request", lambda request: requests.append(request.url))
    chat.exchange(text, f'{text}\n\n![picture]({image})\n```"><i>\n</code><i>\n```')
    expect(chat.prompts).to_have_text([text])
    expect(chat.reply.locator("p").first).to_have_text(text)
    expect(chat.turns.locator("script, img, b, i")).to_have_count(0)
    expect(chat.turns.locator("a")).to_have_text(["picture"])
    expect(chat.turns.locator("a")).to_have_attribute("rel", "noopener noreferrer")
    assert image not in requests


def test_deep_nesting_gives_a_shallow_tree(chat):
    script = """async (source) => {
      const depth = (trees) => trees.reduce((most, tree) => Math.max(most, 1 + depth(tree.children ?? [])), 0);
      return depth((await import("./page/markdown.js")).parseMarkdown(source));
    }"""
    for unit in ["> ", "- ", "1. ", "> - ", "*a ", "[", "[a](", "**a _b "]:
        assert chat.page.evaluate(script, unit * 20_000 + "x" + " a*" * 20_000) < 100
