// Tells the user what has happened.

import { find } from "./dom.js";

const notice = find("#notice", HTMLElement);
const button = find("button", HTMLButtonElement, notice);
const announcement = find("#announcement", HTMLElement);

/** Has a screen reader say the text. @param {string} text */
export function announce(text) {
  announcement.replaceChildren(text);
}

export function dismiss() {
  if (document.activeElement === button) find("#draft", HTMLElement).focus();
  notice.hidden = true;
}

/** Shows a line above the composer, with one button. @param {string} text */
export function notify(text, label = "Dismiss", action = () => {}) {
  find("span", HTMLElement, notice).textContent = text;
  button.textContent = label;
  button.onclick = () => {
    dismiss();
    action();
  };
  notice.hidden = false;
  announce(text);
}
