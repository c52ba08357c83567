// Handles the judges' keyboard shortcuts, and keeps a vote from landing on a pair not yet seen.
"use strict";
// Longer than a double click takes, and shorter than anyone needs to read two summaries.
const PAUSE_MILLISECONDS = 700;
const { address, pause } = document.documentElement.dataset;
let paused = pause !== undefined;

function setPaused(value) {
  paused = value;
  for (const button of document.querySelectorAll("[aria-keyshortcuts]")) button.ariaDisabled = value;
}

// Each pair has an address of its own. Back then shows the pair just judged, and not the next one.
history.replaceState(null, "", address);
// A page that the browser kept in memory does not know of the vote that was cast on it.
addEventListener("pageshow", (event) => event.persisted && location.reload());

// The next pair appears between the two halves of a double click, under the same buttons. So they
// do nothing until the page has been on the screen for a moment.
addEventListener("DOMContentLoaded", () => {
  setPaused(paused);
  requestAnimationFrame(() => setTimeout(setPaused, PAUSE_MILLISECONDS, false));
});
addEventListener("click", (event) => {
  const isDouble = event.detail > 1;
  if (event.target.closest("[aria-keyshortcuts]") && (paused || isDouble)) event.preventDefault();
});

addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  // A keyboard without Latin letters has the keys where a US keyboard has them.
  const key = /^[ -~]+$/.test(event.key) ? event.key.toUpperCase() : event.code.replace("Key", "");
  const buttons = [...document.querySelectorAll("[aria-keyshortcuts]")];
  buttons.find((button) => button.ariaKeyShortcuts === key)?.click();
});
