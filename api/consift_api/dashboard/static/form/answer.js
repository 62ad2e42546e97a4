// A form whose answer the server renders beside it, with buttons to download that answer.

import { download, html } from "../api.js";
import { whileBusy } from "../banner.js";
import { onClick } from "../dom.js";
import { showAnswer } from "../plots.js";
import { clearErrors } from "./fields.js";

/**
 * `path` and `read` return the request's path and body, and `file` a download's path and name.
 * `keep` saves the entries, and is told whether the answer on the screen is theirs.
 */
export function connectAnswer(form, output, { path, signal, read, file, keep, onShown, onError }) {
  let [shown, changed] = [null, false];

  async function ask() {
    const body = read();
    changed = false;
    const rendered = await html(path(), { body, signal, slow: true });
    shown = body;
    keep(!changed);
    output.classList.toggle("stale", changed);
    showAnswer(output, rendered, form);
    onShown();
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    clearErrors(form);
    whileBusy(form.querySelector(".primary"), ask, onError);
  });
  // An answer must not pass for that of values which were changed after it.
  form.addEventListener("input", () => {
    changed = true;
    keep(false);
    output.classList.toggle("stale", shown !== null);
  });
  onClick(output, "[data-format]", (button) =>
    whileBusy(button, () => download(...file(button.dataset.format), { body: shown })),
  );
}
