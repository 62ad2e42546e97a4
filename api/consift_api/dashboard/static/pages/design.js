// From a goal and constraints to recipes.

import { download, html } from "../api.js";
import { whileBusy } from "../banner.js";
import { Constraints } from "../design/constraints.js";
import { readDesignRequest, showDesignError } from "../design/request.js";
import { onClick } from "../dom.js";
import { addEntries, enter, keepEntries, keptEntries } from "../form/entries.js";
import { clearErrors } from "../form/fields.js";
import { showAnswer, showRendered } from "../plots.js";

export async function showDesign(page, signal, { id }) {
  const path = `views/jobs/${id}/designs`;
  await showRendered(page, await html(path, { signal, slow: true }));
  const [form, output] = [page.querySelector("form"), page.querySelector("#designs")];
  if (!form) return;
  const kept = keptEntries("design", id);
  const constraints = new Constraints(form, kept.constraints);
  let [shown, changed] = [null, false];
  const keep = (searched) =>
    keepEntries(form, "design", id, { constraints: constraints.state, searched });

  async function search() {
    const body = readDesignRequest(form, constraints);
    changed = false;
    const rendered = await html(path, { body, signal, slow: true });
    shown = body;
    keep(!changed);
    output.classList.toggle("stale", changed);
    showAnswer(output, rendered, form);
    output.querySelector(".verdict").scrollIntoView({ block: "center" });
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    clearErrors(form);
    whileBusy(form.querySelector(".primary"), search, (error) => showDesignError(form, error));
  });
  form.addEventListener("input", () => {
    changed = true;
    keep(false);
    output.classList.toggle("stale", shown !== null);
  });
  onClick(output, "[data-format]", (button) => {
    const { format } = button.dataset;
    whileBusy(button, () => download(`${path}.${format}`, `designs.${format}`, { body: shown }));
  });
  onClick(output, "[data-recipe]", ({ dataset }) => {
    const values = JSON.parse(dataset.recipe).map(([name, value]) => [
      `column ${name}`,
      value ?? "",
    ]);
    addEntries("profiler", id, Object.fromEntries(values));
    location.assign(`#/jobs/${id}/profiler`);
  });

  enter(form, kept);
  // A limit that applies must not be out of sight.
  const limits = form.querySelector("[data-field=goals] details");
  const isSet = (control) => (control.type === "checkbox" ? control.checked : control.value);
  limits.open ||= [...limits.querySelectorAll("input, select")].some(isSet);
  if (kept.searched) form.requestSubmit();
}
