// Joins the composer, the conversation and the server.

import { loadTurns, newTurn, saveTurns } from "./conversation.js";
import { find, isComposing, isTouchScreen, oncePerFrame, submitOnEnter } from "./dom.js";
import { refreshModel } from "./model.js";
import { announce, dismiss, notify } from "./notice.js";
import { receiveReply } from "./reply.js";
import { follow, scrollToEnd } from "./scroll.js";
import { checkSettings } from "./settings.js";
import { load, save } from "./storage.js";
import { TurnView } from "./turn.js";

/** @import { Turn } from "./conversation.js" */

const draft = find("#draft", HTMLTextAreaElement);
const sendButton = find("#send", HTMLElement);
const stopButton = find("#stop", HTMLElement);

/** @type {TurnView[]} */
let views = [];
/** The reply that is being written, which is always the last. @type {AbortController | undefined} */
let running;

const turns = () => views.map((view) => view.turn);

/** On a phone the keyboard would come up and cover the reply. */
function focusDraft() {
  if (!isTouchScreen()) draft.focus({ preventScroll: true });
}

/** @param {AbortController} [controller] */
function setRunning(controller) {
  if (document.activeElement === (controller ? sendButton : stopButton)) focusDraft();
  running = controller;
  sendButton.hidden = Boolean(running);
  stopButton.hidden = !running;
}

/** Shows these views. Those that are there already stay, with an open editor or a selection. @param {TurnView[]} next */
function setViews(next) {
  for (const view of views) if (!next.includes(view)) view.element.remove();
  for (const view of next) if (!view.element.isConnected) find("#turns", HTMLElement).append(view.element);
  views = next;
  scrollToEnd();
}

/** Changes the conversation. What it loses can be brought back. @param {TurnView[]} next @param {string} loss */
function replace(next, loss) {
  const before = views;
  finish("stopped");
  if (loss) notify(loss, "Undo", () => replace(before, ""));
  setViews(next);
  saveTurns(turns());
}

/** Ends the running reply, if there is one. */
function finish(reason = "") {
  if (!running) return;
  const view = views[views.length - 1];
  running.abort();
  setRunning();
  view.turn.finish ||= reason;
  follow(() => view.show(false));
  announce(view.spoken());
  saveTurns(turns());
}

/** @param {Turn} turn */
function viewOf(turn) {
  const view = new TurnView(turn, (prompt) => {
    if (!checkSettings()) return;
    const index = views.indexOf(view);
    const later = index < views.length - 1;
    const loss = later ? "The later messages were removed." : turn.reply && "The reply was replaced.";
    ask(views.slice(0, index), prompt, loss);
    focusDraft();
  });
  return view;
}

/** @param {TurnView[]} earlier @param {string} prompt */
async function ask(earlier, prompt, loss = "") {
  const view = viewOf(newTurn(prompt));
  const controller = new AbortController();
  view.show(true);
  replace([...earlier, view], loss);
  setRunning(controller);
  if (!loss) announce("Waiting for the reply");

  const draw = () => running === controller && follow(() => view.show(true));
  await receiveReply(turns(), controller.signal, oncePerFrame(draw));
  if (running === controller) finish();
}

function connect() {
  refreshModel().catch((error) => notify(error.message, "Try again", connect));
}

find("#composer", HTMLFormElement).addEventListener("submit", (event) => {
  event.preventDefault();
  const prompt = draft.value;
  if (running || !prompt.trim() || !checkSettings()) return;
  draft.value = "";
  save("sessionStorage", "draft", "");
  dismiss();
  ask(views, prompt);
});
find("#new-chat", HTMLElement).addEventListener("click", () => {
  if (views.length) replace([], "This is a new chat.");
  focusDraft();
});
draft.addEventListener("input", () => save("sessionStorage", "draft", draft.value));
submitOnEnter(draft);
stopButton.addEventListener("click", () => finish("stopped"));
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !isComposing(event) && !document.querySelector("dialog[open]")) finish("stopped");
});
// The last event that a page can count on, before a reload or before a phone discards it.
document.addEventListener("visibilitychange", () => running && saveTurns(turns()));

draft.value = load("sessionStorage", "draft") ?? draft.value;
setViews(loadTurns().map(viewOf));
focusDraft();
connect();
