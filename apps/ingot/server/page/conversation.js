// The conversation as data. Each tab has its own, and a new tab starts from the one that changed last.

import { load, save } from "./storage.js";

/** @typedef {ReturnType<typeof newTurn>} Turn */

/** A message and its reply. @param {string} prompt */
export const newTurn = (prompt) => ({
  prompt,
  reply: "",
  reasoning: "",
  /** The API's `finish_reason`, or "stopped" by the user; empty until then. */
  finish: "",
  error: "",
  /** Until the server has counted the tokens, this is 0 and the speed an estimate. */
  tokens: 0,
  tokensPerSecond: 0,
});

/** @param {any} turn */
const isTurn = (turn) => Object.entries(newTurn("")).every(([name, value]) => typeof turn[name] === typeof value);

/** @returns {Turn[]} */
export function loadTurns() {
  try {
    const text = load("sessionStorage", "turns") ?? load("localStorage", "turns") ?? "[]";
    save("sessionStorage", "turns", text);
    return JSON.parse(text).filter(isTurn);
  } catch {
    return [];
  }
}

/** @param {Turn[]} turns */
export function saveTurns(turns) {
  const text = JSON.stringify(turns);
  save("sessionStorage", "turns", text);
  save("localStorage", "turns", text);
}

/**
 * The messages that ask for the last turn's reply. An earlier turn that failed outright is left out: it may be what
 * the server refused, and many templates want the roles to alternate.
 * @param {string} system @param {Turn[]} turns
 */
export function messagesOf(system, turns) {
  const messages = turns
    .filter((turn) => turn.reply || !turn.error)
    .flatMap((turn) => [
      { role: "user", content: turn.prompt },
      { role: "assistant", content: turn.reply },
    ]);
  return [...(system.trim() ? [{ role: "system", content: system }] : []), ...messages.slice(0, -1)];
}
