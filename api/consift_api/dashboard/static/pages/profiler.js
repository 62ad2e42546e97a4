// The profiler: each move of a control asks the server for that row's prediction.

import { Problem, RETRY_MILLISECONDS, html, json, pause } from "../api.js";
import { h, onClick } from "../dom.js";
import { keepEntries, keptEntries, readReference, restoreEntries } from "../form/entries.js";
import { clearErrors, readNumber, showError } from "../form/fields.js";
import { draw, showRendered } from "../plots.js";
import { connectFeatureChoice } from "./features.js";

const LATE_MILLISECONDS = 400;

export async function showProfiler(page, signal, { id }, query) {
  const path = `views/jobs/${id}/profiler${query}`;
  await showRendered(page, await html(path, { signal, slow: true }));
  connectFeatureChoice(page);
  const [form, output] = [page.querySelector("form"), page.querySelector("#profile")];
  if (!form) return;
  const sliders = [...form.querySelectorAll("[type=range]")];
  const fieldOf = (slider) => form.querySelector(`#${slider.dataset.for}`);
  let [busy, behind] = [false, false];

  // One request at a time, always for the latest values, so that a drag builds up no queue.
  async function follow() {
    behind = true;
    if (busy) return;
    busy = true;
    output.ariaBusy = "true";
    while (behind && !signal.aborted) {
      behind = false;
      await refresh();
    }
    busy = false;
    output.ariaBusy = null;
  }

  async function refresh() {
    const late = setTimeout(() => output.classList.add("behind"), LATE_MILLISECONDS);
    try {
      await show(output, await json(path, { body: readRow(form), signal, slow: true }));
      output.classList.remove("behind");
      clearErrors(form);
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof Problem)) reportError(error);
      output.classList.add("behind");
      showError(form, error);
      if (error.isPassing) await pause(RETRY_MILLISECONDS).then(() => (behind = true));
    } finally {
      clearTimeout(late);
    }
  }

  function moved(control) {
    if (sliders.includes(control)) fieldOf(control).value = control.value;
    else for (const slider of sliders) slider.value = fieldOf(slider).value.replace(",", ".");
    keepEntries(form, "profiler", id);
    follow();
  }

  form.addEventListener("input", ({ target }) => moved(target));
  form.addEventListener("submit", (event) => event.preventDefault());
  onClick(form, "#reset", () => {
    form.querySelectorAll("[data-column]").forEach((own) => (own.value = own.dataset.typical));
    moved();
  });
  restoreEntries(form, keptEntries("profiler", id));
  moved();
}

function readRow(form) {
  const cells = [...form.querySelectorAll("[data-column]")].map(({ dataset, value, type }) => {
    const isNumber = type === "text" && value.trim();
    const cell = isNumber ? readNumber(value, `column ${dataset.column}`) : value.trim() || null;
    return [dataset.column, cell];
  });
  return { rows: [Object.fromEntries(cells)], reference: readReference(form) };
}

/** The figures keep their elements, since to redraw one is far quicker than to make one. */
async function show(output, { summary, figures }) {
  const curves = output.querySelector("#curves");
  await showRendered(output.querySelector("#summary"), summary);
  for (const [at, figure] of figures.entries()) {
    const about = { class: "plot", role: "group", "aria-label": "The prediction" };
    await draw(curves.children[at] ?? curves.appendChild(h("div", about)), figure);
  }
}
