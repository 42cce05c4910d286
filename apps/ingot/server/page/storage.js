// What outlives a reload. A browser may forbid storage or run out of it, and the page then works without.

import { notify } from "./notice.js";

/** @typedef {"localStorage" | "sessionStorage"} Area The first is shared by all tabs; each tab has its own second. */

/** Servers behind one proxy differ only in the path. @param {string} name */
const keyOf = (name) => `ingot:${location.pathname}:${name}`;

let warned = false;

/** @param {Area} area @param {string} name */
export function load(area, name) {
  try {
    return window[area].getItem(keyOf(name));
  } catch {
    return null;
  }
}

/** @param {Area} area @param {string} name @param {string} value */
export function save(area, name, value) {
  try {
    window[area].setItem(keyOf(name), value);
  } catch {
    if (!warned) notify("The browser’s storage is full or turned off, so a reload will lose what is new.");
    warned = true;
  }
}
