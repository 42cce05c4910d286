// The model's name in the header, and the choice among its adapters.

import { listModels } from "./api.js";
import { find } from "./dom.js";
import { load, save } from "./storage.js";

const label = find("#model", HTMLElement);
const adapter = find("#adapter", HTMLSelectElement);

/** Shows what the server has, which a restart may change, and returns the name to ask for. */
export async function refreshModel() {
  const [{ id }, ...others] = await listModels();
  label.textContent = id.split("/").findLast(Boolean) ?? id;
  label.title = id;
  const names = others.filter((model) => model.parent).map((model) => model.id);
  const chosen = load("sessionStorage", "adapter");
  const options = names.map((name) => new Option(name, name, false, name === chosen));
  adapter.replaceChildren(new Option("No adapter", ""), ...options);
  adapter.hidden = !names.length;
  return adapter.value || id;
}

adapter.addEventListener("input", () => save("sessionStorage", "adapter", adapter.value));
