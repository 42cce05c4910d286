// Keeps the end of the conversation in view, until the user scrolls up.

import { find } from "./dom.js";

const SLACK_PIXELS = 4;
const page = document.documentElement;
const button = find("#latest", HTMLElement);
let following = true;
let lastTop = 0;

function observe() {
  if (page.scrollHeight - scrollY - innerHeight < SLACK_PIXELS) following = true;
  else if (scrollY < lastTop) following = false;
  lastTop = scrollY;
  button.hidden = following;
}

export function scrollToEnd() {
  scrollTo(0, page.scrollHeight);
  observe();
}

/** Makes a change to the page, and follows it. @param {() => void} change */
export function follow(change) {
  observe(); // The event of a scroll may not have come yet.
  change();
  if (following) scrollToEnd();
}

history.scrollRestoration = "manual";
addEventListener("scroll", observe);
addEventListener("resize", () => following && scrollToEnd());
button.addEventListener("click", scrollToEnd);
