// The settings' dialog. Each field is saved on its own as it changes, and all tabs follow.

import { find } from "./dom.js";
import { load, save } from "./storage.js";

const dialog = find("#settings", HTMLDialogElement);
const form = find("form", HTMLFormElement, dialog);
const system = find("textarea", HTMLTextAreaElement, form);
const theme = find("select", HTMLSelectElement, form);
const numbers = [...form.querySelectorAll("input")];
const fields = [system, theme, ...numbers];

function applyTheme() {
  document.documentElement.dataset.theme = theme.value;
}

function restore() {
  for (const field of fields) {
    const value = load("localStorage", field.name) ?? "";
    if (field.value !== value) field.value = value;
  }
  applyTheme();
}

export const systemMessage = () => system.value;

/** The fields that are filled in, under the API's names. */
export const sampling = () =>
  Object.fromEntries(numbers.filter((field) => field.value).map((field) => [field.name, field.valueAsNumber]));

/** Points the user to a field that is wrong, if there is one. */
export function checkSettings() {
  if (!form.checkValidity()) dialog.showModal();
  return form.reportValidity();
}

for (const field of fields) field.addEventListener("input", () => save("localStorage", field.name, field.value));
theme.addEventListener("input", applyTheme);
form.addEventListener("reset", (event) => {
  event.preventDefault();
  for (const field of numbers) {
    field.value = "";
    save("localStorage", field.name, "");
  }
});
find("#open-settings", HTMLElement).addEventListener("click", () => dialog.showModal());
addEventListener("storage", restore);
restore();
