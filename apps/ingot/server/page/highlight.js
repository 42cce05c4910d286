// Colours for comments, strings, numbers and the keywords that many languages share.

import { append, element } from "./tree.js";

/** @import { Tree } from "./tree.js" */

const KEYWORDS = new Set(
  `and as async auto await bool break case catch char class const constexpr continue def default defer do done double
  elif else enum esac except export extends false False fi finally float fn for from func function if impl import in
  int interface is lambda let match mut namespace new nil None not null nullptr or package pass private pub public
  raise return static struct switch template then this throw trait true True try typename use using var void while
  with yield`.split(/\s+/),
);

/** A comment or string that is never closed still matches, so that no text is scanned twice. @param {RegExp} comment */
function lexer(comment, quote = /'(?:\\.|[^'\\\n])*'?/) {
  const string = `${/"""[\s\S]*?(?:"""|$)|"(?:\\.|[^"\\\n])*"?/.source}|${quote.source}`;
  return new RegExp(`(?<comment>${comment.source})|(?<string>${string})|(?<number>\\d[\\w.]*)|\\w+`, "g");
}

const SLASHES = /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/;
const LEXERS = [
  { names: /^(py|python|sh|bash|shell|zsh|rb|ruby|r|toml|cmake)$/i, tokens: lexer(/(?<!\S)#.*/) },
  { names: /^(jsx?|javascript|tsx?|typescript|json|php)$/i, tokens: lexer(SLASHES) },
  { names: /^(c|cpp|c\+\+|cuda|cs|csharp|go|java|kotlin|rs|rust|swift)$/i, tokens: lexer(SLASHES, /'\\?.'/) },
];

/** Code in another language stays plain. @param {string} code @param {string} language */
export function highlight(code, language) {
  const tokens = LEXERS.find(({ names }) => names.test(language))?.tokens;
  /** @type {Tree[]} */
  const trees = [];
  let end = 0;
  for (const { 0: text, index, groups = {} } of tokens ? code.matchAll(tokens) : []) {
    const kind = KEYWORDS.has(text) ? "keyword" : Object.keys(groups).find((name) => groups[name]);
    if (!kind) continue;
    append(trees, code.slice(end, index));
    append(trees, element("span", [text], { class: kind }));
    end = index + text.length;
  }
  append(trees, code.slice(end));
  return trees;
}
