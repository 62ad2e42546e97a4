// The profiler: each move of a control asks the server for that row's prediction.

import { Problem, RETRY_MILLISECONDS, download, html, json, pause } from "../api.js";
import { whileBusy } from "../banner.js";
import { h, onClick } from "../dom.js";
import { keepEntries, keptEntries, readReference, restoreEntries } from "../form/entries.js";
import { clearErrors, readNumber, showError } from "../form/fields.js";
import { draw, showRendered } from "../plots.js";
import { connectAxes, drawContour } from "./contour.js";
import { connectFeatureChoice } from "./features.js";

const LATE_MILLISECONDS = 400;

export async function showProfiler(page, signal, { id }, query) {
  const view = (name) => `views/jobs/${id}/${name}${query}`;
  await showRendered(page, await html(view("profiler"), { signal, slow: true }));
  connectFeatureChoice(page);
  const [form, output] = [page.querySelector("form"), page.querySelector("#profile")];
  if (!form) return;
  const [surface, kept] = [page.querySelector("#surface"), keptEntries("profiler", id)];
  const sliders = [...form.querySelectorAll("[type=range]")];
  const fields = [...form.querySelectorAll("[data-column]")];
  const fieldOf = (slider) => document.getElementById(slider.dataset.for);
  // A design that was opened here stays whole, also in the columns that have no control.
  let recipe = kept.recipe ?? null;
  // The column that a mixture's other parts make room for. With "" they all do, and with null none.
  let moved = recipe ? null : "";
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
      const body = { ...readRow(form, recipe), moved };
      const answer = await json(view("profiler"), { body, signal, slow: true });
      if (!behind) takeParts(answer.parts);
      await show(output, answer);
      if (surface?.open) await drawContour(surface, view("contour"), { rows: body.rows }, signal);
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

  function takeParts(parts) {
    for (const field of fields) {
      const { column } = field.dataset;
      if (!(column in parts) || column === moved) continue;
      field.value = Number(parts[column].toPrecision(5));
      // A new value ends the selection, and what the user types next would be appended to it.
      if (field === document.activeElement) field.select();
    }
    keep();
  }

  function keep() {
    for (const slider of sliders) slider.value = fieldOf(slider).value.replace(",", ".");
    keepEntries(form, "profiler", id, { recipe });
  }

  function change() {
    keep();
    follow();
  }

  form.addEventListener("input", ({ target }) => {
    const field = sliders.includes(target) ? fieldOf(target) : target;
    if (field !== target) field.value = target.value;
    moved = field.dataset.column ?? null;
    change();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  onClick(form, "#reset", () => {
    fields.forEach((field) => (field.value = field.dataset.typical));
    [recipe, moved] = [null, ""];
    change();
  });
  onClick(output, "[data-format]", (button) => {
    const { format } = button.dataset;
    const save = () =>
      download(view(`predict.${format}`), `recipe.${format}`, { body: readRow(form, recipe) });
    whileBusy(button, save);
  });
  if (surface) connectAxes(surface, follow);
  surface?.addEventListener("toggle", follow);
  restoreEntries(form, kept);
  change();
}

function readRow(form, recipe) {
  const cells = [...form.querySelectorAll("[data-column]")].map(({ dataset, value, type }) => {
    const isNumber = type === "text" && value.trim();
    const cell = isNumber ? readNumber(value, `column ${dataset.column}`) : value.trim() || null;
    return [dataset.column, cell];
  });
  return { rows: [{ ...recipe, ...Object.fromEntries(cells) }], reference: readReference(form) };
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
