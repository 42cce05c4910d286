// The API key. It is kept only as long as the tab, since another program may serve this port tomorrow.

import { find } from "./dom.js";
import { load, save } from "./storage.js";

const dialog = find("#key", HTMLDialogElement);
const field = find("input", HTMLInputElement, dialog);
let key = load("sessionStorage", "key") ?? "";

/** @returns {Record<string, string>} */
export const authorization = () => (key ? { Authorization: `Bearer ${key}` } : {});

/** Resolves to whether the user gave a key. */
export async function askForKey() {
  find("p", HTMLElement, dialog).textContent = key
    ? "The server did not accept that key."
    : "Enter the key that it was started with. This tab keeps it until you close it.";
  field.value = dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  if (dialog.returnValue !== "use") return false;
  key = field.value.trim();
  save("sessionStorage", "key", key);
  return true;
}
