// Markdown's blocks, as models write them. Any text is valid, so a reply can be shown while it is half written.
// A line is read a few times at each level of nesting, and the levels are limited, so the time is linear.

import { highlight } from "./highlight.js";
import { parseInline } from "./inline.js";
import { element } from "./tree.js";

/** @import { Tree } from "./tree.js" */
/**
 * Reads the block that starts at a line, if it is of the rule's kind, and says at which line the next may start.
 * @typedef {(lines: string[], start: number, depth: number) => {tree: Tree, end: number} | undefined} Rule
 */

const MAX_DEPTH = 12;
const FENCE = /^[ \t]*(?:(`{3,})([^`]*)$|(~{3,})(.*))/s;
const HEADING = /^ {0,3}(#{1,6})(?:[ \t]|$)/;
const UNDERLINE = /^ {0,3}(?:={3,}|-{3,}) *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^[ \t]*(?:[-*+]|(\d{1,9})[.)])(?: {1,4}|\t|$)/;
const OWN_DIRECTION = { dir: "auto" };

/** @param {string} line */
const isBlank = (line) => !line.trim();

/** @param {string} line */
const isDivider = (line) => /^(?:-{3,}|\*{3,}|_{3,})$/.test(line.replaceAll(" ", ""));

/** @param {string} line */
const indentOf = (line) => line.slice(0, line.search(/[^ \t]|$/)).replaceAll("\t", "    ").length;

/** @param {string} line @param {number} columns */
function dedent(line, columns) {
  let [cut, removed] = [0, 0];
  while (removed < columns && /[ \t]/.test(line.charAt(cut))) removed += line[cut++] === "\t" ? 4 : 1;
  return " ".repeat(Math.max(removed - columns, 0)) + line.slice(cut);
}

/** The first line from `start` on that fails the test. @param {string[]} lines @param {number} start
 * @param {(line: string, index: number) => boolean} test */
function skip(lines, start, test) {
  let end = start;
  while (end < lines.length && test(lines[end], end)) end++;
  return end;
}

/** Whether a line goes on with the text above it. @param {string} line */
const isProse = (line) =>
  !isBlank(line) && !isDivider(line) && ![FENCE, HEADING, QUOTE, ITEM].some((start) => start.test(line));

/** @param {string[]} lines */
function codeBlock(lines, info = "") {
  const button = element("button", ["Copy"], { type: "button", "aria-label": "Copy code" });
  const code = element("code", highlight(lines.join("\n"), info.split(" ", 1)[0]));
  return element("figure", [
    element("figcaption", [element("span", [info]), button]),
    element("pre", [code], { tabindex: "0", dir: "ltr" }),
  ]);
}

/** @type {Rule} */
function fencedCode(lines, start) {
  const match = FENCE.exec(lines[start]);
  if (!match) return;
  const [fence, info] = match[1] ? match.slice(1) : match.slice(3);
  const indent = indentOf(lines[start]);
  /** @param {string} line */
  const closes = (line) => /^\s*(`+|~+)\s*$/.test(line) && line.trim().startsWith(fence) && indentOf(line) < indent + 4;
  const end = skip(lines, start + 1, (line) => !closes(line));
  const code = lines.slice(start + 1, end).map((line) => dedent(line, indent));
  return { tree: codeBlock(code, info.trim()), end: end + 1 };
}

/** @type {Rule} */
function indentedCode(lines, start) {
  if (indentOf(lines[start]) < 4) return;
  let end = skip(lines, start, (line) => isBlank(line) || indentOf(line) >= 4);
  while (isBlank(lines[end - 1])) end--;
  return { tree: codeBlock(lines.slice(start, end).map((line) => dedent(line, 4))), end };
}

/** The page's own headings take the first two levels. @param {number} level @param {string} text */
const title = (level, text) => element(`h${Math.min(level + 2, 6)}`, parseInline(text.trim()));

/** @type {Rule} */
function heading(lines, start) {
  const match = HEADING.exec(lines[start]);
  if (!match) return;
  return { tree: title(match[1].length, lines[start].slice(match[0].length).replace(/ #+ *$/, "")), end: start + 1 };
}

/** @type {Rule} */
const divider = (lines, start) => (isDivider(lines[start]) ? { tree: element("hr"), end: start + 1 } : undefined);

/** @type {Rule} */
function quote(lines, start, depth) {
  if (depth >= MAX_DEPTH || !QUOTE.test(lines[start])) return;
  const end = skip(lines, start, (line) => QUOTE.test(line) || isProse(line));
  const inside = lines.slice(start, end).map((line) => line.replace(QUOTE, ""));
  return { tree: element("blockquote", parseBlocks(inside, depth + 1), OWN_DIRECTION), end };
}

/** Two spaces put a line inside an item, though CommonMark asks for three after `1.`. @type {Rule} */
function list(lines, start, depth) {
  const first = ITEM.exec(lines[start]);
  if (depth >= MAX_DEPTH || !first) return;
  const items = [];
  let end = start;
  while (end < lines.length && !isDivider(lines[end])) {
    const match = ITEM.exec(lines[end]);
    if (!match || !match[1] !== !first[1]) break;
    const [top, indent] = [end, indentOf(lines[end])];
    end = skip(
      lines,
      top + 1,
      (line, index) => isBlank(line) || indentOf(line) >= indent + 2 || (isProse(line) && !isBlank(lines[index - 1])),
    );
    const rest = lines.slice(top + 1, end).map((line) => dedent(line, indent + match[0].trimStart().length));
    items.push(element("li", parseBlocks([lines[top].slice(match[0].length), ...rest], depth + 1)));
  }
  return {
    tree: first[1] ? element("ol", items, { ...OWN_DIRECTION, start: first[1] }) : element("ul", items, OWN_DIRECTION),
    end,
  };
}

/** @param {string} line */
function cellsOf(line) {
  const inside = line.trim().replace(/^\||(?<!\\)\|$/g, "");
  return inside.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));
}

/** @param {string[]} lines @param {number} start */
function startsTable(lines, start) {
  if (!lines[start].includes("|") || !lines[start + 1]?.includes("|")) return false;
  const rules = cellsOf(lines[start + 1]);
  return rules.every((rule) => /^:?-+:?$/.test(rule)) && rules.length === cellsOf(lines[start]).length;
}

/** @type {Rule} */
function table(lines, start) {
  if (!startsTable(lines, start)) return;
  const sides = cellsOf(lines[start + 1]).map((rule) =>
    rule.endsWith(":") ? (rule[0] === ":" ? "center" : "right") : "",
  );
  /** @param {string} tag @param {string} line */
  const row = (tag, line) => {
    const cells = cellsOf(line).map((cell, column) => element(tag, parseInline(cell), { class: sides[column] ?? "" }));
    return element("tr", cells);
  };
  const end = skip(lines, start + 2, (line) => line.includes("|"));
  const body = lines.slice(start + 2, end).map((line) => row("td", line));
  const parts = [element("thead", [row("th", lines[start])]), element("tbody", body)];
  return { tree: element("div", [element("table", parts)], { class: "table", tabindex: "0" }), end };
}

/** Keeps line breaks and indentation, for JSON that has no fence. @param {string[]} lines @param {number} start */
function paragraph(lines, start) {
  const end = skip(lines, start + 1, (line, at) => isProse(line) && !UNDERLINE.test(line) && !startsTable(lines, at));
  const trimmed = lines.slice(start, end).map((line) => line.trimEnd());
  const text = trimmed.join("\n").trimStart();
  if (UNDERLINE.test(lines[end] ?? "")) return { tree: title(lines[end].includes("=") ? 1 : 2, text), end: end + 1 };
  return { tree: element("p", parseInline(text)), end };
}

const RULES = [fencedCode, divider, list, indentedCode, heading, quote, table];

/** @param {string[]} lines @param {number} depth @returns {Tree[]} */
function parseBlocks(lines, depth) {
  const trees = [];
  for (let start = skip(lines, 0, isBlank); start < lines.length; ) {
    let block;
    for (const rule of RULES) block ??= rule(lines, start, depth);
    block ??= paragraph(lines, start);
    trees.push(block.tree);
    start = skip(lines, block.end, isBlank);
  }
  return trees;
}

/** @param {string} text */
export const parseMarkdown = (text) => parseBlocks(text.split(/\r\n?|\n/), 0);
