// Markdown within a paragraph: code, emphasis and links. One pass with a short stack, so the time is linear.

import { append, element } from "./tree.js";

/** @import { Tree } from "./tree.js" */
/** @typedef {{marker: string, trees: Tree[], closes?: boolean}} Span An opening marker, and all that follows it. */

const MAX_OPEN_SPANS = 32;
const TOKEN = /\\[!-/:-@[-`{-~\n]|`+|\*+|_+|~+|!?\[|\]|<https?:\/\/[^\s<>]+>|\bhttps?:\/\//g;
const DESTINATION = /\( ?((?:[^\s()]|\([^\s()]*\)){0,2048})(?: "[^"]*")? ?\)/y;
const ADDRESS = /(?:[^\s<>()`"，。]|\([^\s<>()]*\)){1,2048}(?<![.,:;!?'*_~\]])/y;
const PRODUCT = /^[a-z\d]\*[a-z\d]$/i;

/** Only the web and mail: any other address, or a relative one, makes no link. @param {string} address */
const isSafe = (address) => /^(https?:\/\/|mailto:)/i.test(address) && URL.canParse(address);

/** @param {string} href @param {Tree[]} label */
const link = (href, label) => element("a", label, { href, title: href, target: "_blank", rel: "noopener noreferrer" });

/** @param {Span} span */
const isBracket = (span) => span.marker.endsWith("[");

/** 0 for space, 1 for punctuation and 2 for the rest. Emphasis leans towards the heavier neighbour. */
const weight = (character = " ") => (/\s/.test(character) ? 0 : /[\p{P}\p{S}]/u.test(character) ? 1 : 2);

class Parser {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
    this.position = 0;
    /** @type {Span[]} */
    this.spans = [{ marker: "", trees: [] }];
    /** Where the last run of backticks of each length starts. */
    this.lastTicks = new Map(Array.from(text.matchAll(/`+/g), (run) => [run[0].length, run.index]));
  }

  parse() {
    for (;;) {
      const start = this.position;
      const token = this.take(TOKEN);
      this.add(this.text.slice(start, token?.index));
      if (!token) return this.unwind(0).trees;
      this.read(token[0]);
    }
  }

  /** @param {string} token */
  read(token) {
    if (token[0] === "\\") this.add(token[1]);
    else if (token[0] === "`") this.code(token);
    else if (token[0] === "<") this.autolink(token.slice(1, -1), token);
    else if (token[0] === "h") this.autolink(this.inLabel() ? token : token + (this.take(ADDRESS)?.[0] ?? ""));
    else if (token === "]") this.closeLink();
    else if (token.endsWith("[")) this.open(token);
    else this.emphasis(token);
  }

  /** @param {RegExp} pattern */
  take(pattern) {
    pattern.lastIndex = this.position;
    const match = pattern.exec(this.text);
    if (match) this.position = pattern.lastIndex;
    return match;
  }

  /** @param {Tree} tree */
  add(tree) {
    append(this.spans[this.spans.length - 1].trees, tree);
  }

  /** @param {string} marker */
  open(marker, closes = false) {
    if (this.spans.length > MAX_OPEN_SPANS) this.add(marker);
    else this.spans.push({ marker, trees: [], closes });
  }

  /** Removes and returns a span. The markers that were opened within it become text. @param {number} index */
  unwind(index) {
    const [span, ...unclosed] = this.spans.splice(index);
    for (const { marker, trees } of unclosed) for (const tree of [marker, ...trees]) append(span.trees, tree);
    return span;
  }

  inLabel() {
    return this.spans.some(isBracket);
  }

  /** @param {string} ticks */
  code(ticks) {
    const start = this.position;
    if ((this.lastTicks.get(ticks.length) ?? 0) < start) return this.add(ticks);
    while (this.take(/`+/g)?.[0] !== ticks);
    const code = this.text.slice(start, this.position - ticks.length).replaceAll("\n", " ");
    const padded = code.startsWith(" ") && code.endsWith(" ") && code.trim();
    this.add(element("code", [padded ? code.slice(1, -1) : code]));
  }

  /** @param {string} address */
  autolink(address, source = address) {
    this.add(isSafe(address) && !this.inLabel() ? link(address, [address]) : source);
  }

  /** An image becomes a link too, since loading it would tell its host whatever the model put in the address. */
  closeLink() {
    const index = this.spans.findLastIndex(isBracket);
    if (index < 0) return this.add("]");
    const { marker, trees } = this.unwind(index);
    const [source, address] = this.take(DESTINATION) ?? ["", ""];
    if (isSafe(address) && !this.inLabel()) this.add(link(address, trees.length ? trees : [address]));
    else for (const tree of [marker, ...trees, "]", source]) this.add(tree);
  }

  /** CommonMark's rules, except that `2*3*4` keeps its stars. @param {string} run */
  emphasis(run) {
    const start = this.position - run.length;
    const isText = run[0] === "~" ? run.length !== 2 : run.length > 3;
    if (isText || PRODUCT.test(this.text.slice(start - 1, start + 2))) return this.add(run);

    const [before, after] = [weight(this.text[start - 1]), weight(this.text[this.position])];
    const opens = after > 0 && after >= before && !(run[0] === "_" && before === 2);
    const closes = before > 0 && before >= after && !(run[0] === "_" && after === 2);
    const rest = closes ? this.closeEmphasis(run, opens) : run;
    if (rest && opens) this.open(rest, closes);
    else this.add(rest);
  }

  /** Returns what is left of the run. @param {string} run @param {boolean} opens @returns {string} */
  closeEmphasis(run, opens) {
    const index = this.spans.findLastIndex(
      ({ marker, closes }) => marker[0] === run[0] && !((opens || closes) && marker.length + run.length === 3),
    );
    if (index <= this.spans.findLastIndex(isBracket)) return run;

    const { marker, trees } = this.unwind(index);
    const used = Math.min(marker.length, run.length, 2);
    if (marker.length > used) this.open(marker.slice(used));
    this.add(element(run[0] === "~" ? "s" : used === 2 ? "strong" : "em", trees));
    return run.length > used ? this.closeEmphasis(run.slice(used), opens) : "";
  }
}

/** @param {string} text */
export const parseInline = (text) => new Parser(text).parse();
