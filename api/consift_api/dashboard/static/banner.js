// The strip under the menu, for faults that belong to no field.

import { h, update } from "./dom.js";

const messages = new Map();

/** Each `source` has a line of its own, so that one fault's end does not hide another. */
export function showBanner(message, source = "action") {
  if (message) messages.set(source, message);
  else messages.delete(source);
  const lines = [...new Set(messages.values())].map((line) => h("p", {}, line));
  update(document.querySelector("#banner"), lines);
}

/** Take back a button's fault, if this was it. */
export function clearBanner(message) {
  if (messages.get("action") === message) showBanner(null);
}

/** Run what a button does, ignoring further clicks meanwhile. It keeps the focus, unlike a disabled one. */
export async function whileBusy(button, action, report = (error) => showBanner(error.message)) {
  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  showBanner(null);
  try {
    await action();
  } catch (error) {
    if (error.name !== "AbortError") report(error);
  } finally {
    button.ariaBusy = null;
  }
}
