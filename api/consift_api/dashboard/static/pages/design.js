// From a goal and constraints to recipes.

import { html } from "../api.js";
import { Constraints } from "../design/constraints.js";
import { readDesignRequest, showDesignError } from "../design/request.js";
import { onClick } from "../dom.js";
import { connectAnswer } from "../form/answer.js";
import { addEntries, keepEntries, keptEntries, restoreEntries } from "../form/entries.js";
import { showRendered } from "../plots.js";
import { connectFeatureChoice } from "./features.js";

export async function showDesign(page, signal, { id }, query) {
  const view = (ending = "") => `views/jobs/${id}/designs${ending}${query}`;
  await showRendered(page, await html(view(), { signal, slow: true }));
  connectFeatureChoice(page);
  const [form, output] = [page.querySelector("form"), page.querySelector("#designs")];
  if (!form) return;
  const kept = keptEntries("design", id);
  const constraints = new Constraints(form, kept.constraints);

  connectAnswer(form, output, {
    path: view(),
    signal,
    read: () => readDesignRequest(form, constraints),
    file: (format) => [view(`.${format}`), `designs.${format}`],
    keep: (searched) =>
      keepEntries(form, "design", id, { constraints: constraints.state, searched }),
    onShown: () => output.querySelector(".verdict").scrollIntoView({ block: "center" }),
    onError: (error) => showDesignError(form, error),
  });
  onClick(output, "[data-recipe]", ({ dataset }) => {
    const recipe = JSON.parse(dataset.recipe);
    const values = Object.entries(recipe).map(([name, value]) => [`column ${name}`, value ?? ""]);
    addEntries("profiler", id, { ...Object.fromEntries(values), recipe });
    location.assign(`#/jobs/${id}/profiler${query}`);
  });

  restoreEntries(form, kept);
  // A limit that applies must not be out of sight.
  const limits = form.querySelector("[data-field=goals] details");
  const isSet = (control) => (control.type === "checkbox" ? control.checked : control.value);
  limits.open ||= [...limits.querySelectorAll("input, select")].some(isSet);
  if (kept.searched) form.requestSubmit();
}
