// From a goal and constraints to recipes, to a design space, or to the next runs.

import { html } from "../api.js";
import { showBanner } from "../banner.js";
import { Constraints } from "../design/constraints.js";
import { readDesignRequest, showDesignError } from "../design/request.js";
import { onClick } from "../dom.js";
import { connectAnswer } from "../form/answer.js";
import { addEntries, keepEntries, keptEntries, restoreEntries } from "../form/entries.js";
import { showSections } from "../form/fields.js";
import { showRendered } from "../plots.js";
import { connectAxes, drawContour } from "./contour.js";
import { connectFeatureChoice } from "./features.js";
import { connectFilledSheet } from "./new-job.js";

/** The two tabs share their goal and their constraints. */
export async function showDesign(page, signal, { id }, query, tab) {
  const view = (name) => `views/jobs/${id}/${name}${query}`;
  await showRendered(page, await html(view("designs"), { signal, slow: true }));
  connectFeatureChoice(page);
  const [form, output] = [page.querySelector("form"), page.querySelector("#designs")];
  const isDesign = tab === "/design";
  if (isDesign && !page.querySelector("[data-predicts]")) return form.parentElement.remove();
  const kept = keptEntries("design", id);
  const constraints = new Constraints(form, kept.constraints);
  const mode = () => (isDesign ? form.elements.mode.value : "next-runs");
  const showMode = () => showSections(page, [mode(), isDesign && "design"]);
  let shownMode = null;

  function showMap() {
    const map = output.querySelector("#map");
    if (!map) return;
    const redraw = () =>
      drawContour(map, view("contour"), JSON.parse(map.dataset.request), signal).catch(
        (error) => signal.aborted || showBanner(error.message),
      );
    connectAxes(map, redraw);
    redraw();
  }

  connectAnswer(form, output, {
    path: () => view((shownMode = mode())),
    signal,
    read: () => readDesignRequest(form, constraints, mode()),
    file: (format) => [view(`${shownMode}.${format}`), `${shownMode}.${format}`],
    keep: (isCurrent) =>
      keepEntries(form, "design", id, {
        constraints: constraints.state,
        mode: form.elements.mode.value,
        searched: isCurrent && mode(),
      }),
    onShown() {
      output.querySelector(".verdict").scrollIntoView({ block: "center" });
      showMap();
    },
    onError: (error) => showDesignError(form, error),
  });
  form.addEventListener("change", showMode);
  connectFilledSheet(output, { job: id });
  onClick(output, "[data-recipe]", ({ dataset }) => {
    const recipe = JSON.parse(dataset.recipe);
    const values = Object.entries(recipe).map(([name, value]) => [`column ${name}`, value ?? ""]);
    addEntries("profiler", id, { ...Object.fromEntries(values), recipe });
    location.assign(`#/jobs/${id}/profiler${query}`);
  });

  restoreEntries(form, kept);
  form.elements.mode.value = kept.mode ?? "designs";
  showMode();
  // A limit that applies must not be out of sight.
  const limits = form.querySelector("[data-field=goals] details");
  const isSet = (control) => (control.type === "checkbox" ? control.checked : control.value);
  limits.open ||= [...limits.querySelectorAll("input, select")].some(isSet);
  if (kept.searched === mode()) form.requestSubmit();
}
