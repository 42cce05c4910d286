// The view of one message and its reply.

import { copy } from "./clipboard.js";
import { find, isComposing, showText, submitOnEnter } from "./dom.js";
import { parseMarkdown } from "./markdown.js";
import { patch } from "./tree.js";

/** @import { Turn } from "./conversation.js" */

const template = find("article", HTMLElement, find("#turn", HTMLTemplateElement).content);

/** Why a reply that has ended is not whole. @param {Turn} turn */
function noteOf({ finish, reply, error }) {
  if (error) return "";
  if (finish === "length") return "The reply was cut off: it reached Max tokens, or the end of the model’s context.";
  if (finish === "stopped") return "You stopped this reply.";
  if (!finish) return "The reply was interrupted.";
  return reply.trim() ? "" : "The model gave an empty reply.";
}

/** @param {Turn} turn */
function speedOf({ tokens, tokensPerSecond }) {
  const count = tokens ? `${tokens} ${tokens === 1 ? "token" : "tokens"}` : "";
  if (!tokensPerSecond) return count;
  const speed = `${tokensPerSecond.toFixed(1)} tokens/s`;
  return tokens ? `${count} · ${speed}` : `about ${speed}`;
}

export class TurnView {
  /** @param {Turn} turn @param {(prompt: string) => void} resend Asks for this turn anew. */
  constructor(turn, resend) {
    this.turn = turn;
    this.element = document.importNode(template, true);
    this.part(".prompt").textContent = turn.prompt;
    this.part(".retry").addEventListener("click", () => resend(turn.prompt));
    this.part(".copy").addEventListener("click", () => copy(turn.reply, this.part(".copy")));
    this.part("details").addEventListener("toggle", () => this.showReasoning());
    this.element.addEventListener("click", ({ target }) => {
      const figure = target instanceof HTMLButtonElement && target.closest("figure");
      if (figure) copy(find("code", HTMLElement, figure).textContent, target);
    });
    this.connectEditor(resend);
    this.show(false);
  }

  /** @param {string} selector */
  part(selector) {
    return find(selector, HTMLElement, this.element);
  }

  /** @param {boolean} running */
  show(running) {
    const { turn } = this;
    this.element.setAttribute("aria-busy", String(running));
    this.showReasoning();
    patch(this.part(".reply"), parseMarkdown(turn.reply));
    showText(this.part(".note"), running ? "" : noteOf(turn));
    showText(this.part(".error"), turn.error);
    showText(this.part(".speed"), speedOf(turn));
    this.part(".copy").hidden = !turn.reply;
  }

  showReasoning() {
    const details = find("details", HTMLDetailsElement, this.element);
    details.hidden = !this.turn.reasoning.trim();
    if (details.open) patch(this.part(".reasoning"), parseMarkdown(this.turn.reasoning));
  }

  /** The outcome, as a screen reader should say it. */
  spoken() {
    return [this.part(".reply").innerText, noteOf(this.turn), this.turn.error].join("\n").trim();
  }

  /** @param {(prompt: string) => void} resend */
  connectEditor(resend) {
    const form = find(".editor", HTMLFormElement, this.element);
    const field = find("textarea", HTMLTextAreaElement, form);
    /** @param {boolean} editing */
    const setEditing = (editing) => {
      form.hidden = !editing;
      this.part(".question").hidden = editing;
      (editing ? field : this.part(".edit")).focus();
    };
    this.part(".edit").addEventListener("click", () => {
      field.value = this.turn.prompt;
      setEditing(true);
    });
    form.addEventListener("reset", () => setEditing(false));
    form.addEventListener("keydown", (event) => {
      if (event.key !== "Escape" || isComposing(event)) return;
      event.stopPropagation();
      form.reset();
    });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (field.value.trim()) resend(field.value);
    });
    submitOnEnter(field);
  }
}
