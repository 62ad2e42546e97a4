// Predictions for a typed formulation or an uploaded table.

import { Problem, download, formWithTable, html } from "../api.js";
import { whileBusy } from "../banner.js";
import { onClick } from "../dom.js";
import { connectAnswer } from "../form/answer.js";
import { keepEntries, keptEntries, readReference, restoreEntries } from "../form/entries.js";
import { readTimes, showChosenFile, showError, showSections } from "../form/fields.js";
import { showRendered } from "../plots.js";
import { connectFeatureChoice } from "./features.js";

// By job. Unlike what was typed, a file does not outlast a reload.
const tables = new Map();

export async function showPredict(page, signal, { id }, query) {
  const view = (name) => `views/jobs/${id}/${name}${query}`;
  await showRendered(page, await html(view("predict"), { signal, slow: true }));
  connectFeatureChoice(page);
  const [form, output] = [page.querySelector("form"), page.querySelector("#prediction")];
  if (!form) return;
  const { source } = form.elements;

  connectAnswer(form, output, {
    path: () => view("predict"),
    signal,
    read: () => readRequest(form, tables.get(id)),
    file: (format) => [view(`predict.${format}`), `predictions.${format}`],
    keep: (predicted) =>
      keepEntries(form, "predict", id, { source: source.value, predicted: predicted && query }),
    onShown: () => output.scrollIntoView({ block: "nearest" }),
    onError({ message, field }) {
      const isOfTypedRow = source.value === "typed" && field === "table";
      showError(form, { message, field: isOfTypedRow ? "rows" : field }, true);
    },
  });
  form.addEventListener("change", async ({ target }) => {
    showSections(form, [source.value]);
    if (target.type !== "file" || !target.files.length) return;
    // A copy, since a browser will not send a file that has been saved again since it was chosen.
    const [file] = target.files;
    tables.set(id, new File([await file.arrayBuffer()], file.name));
    target.value = "";
    showChosenFile(target, file.name);
    form.requestSubmit();
  });
  onClick(form, "#typical", () => {
    form
      .querySelectorAll("[data-column]")
      .forEach((input) => (input.value ||= input.dataset.typical));
    form.dispatchEvent(new Event("input"));
  });
  onClick(form, "#blank-table", (button) =>
    whileBusy(button, () => download(view("blank-table"), "new-formulations.xlsx")),
  );

  const kept = keptEntries("predict", id);
  restoreEntries(form, kept);
  source.value = kept.source ?? source.value;
  showSections(form, [source.value]);
  showChosenFile(form.querySelector("#table"), tables.get(id)?.name ?? null);
  if (kept.predicted === query && (kept.source === "typed" || tables.has(id))) form.requestSubmit();
}

function readRequest(form, table) {
  const given = new FormData(form);
  const dose = given.get("dose")?.trim();
  if (/^[\d\s.,-]+$/.test(dose ?? "") && !(Number(dose) > 0))
    throw new Problem("Give a number above 0, such as 2.5.", "dose");
  const times = readTimes(given.get("times") ?? "", "times");
  const all = {
    reference: readReference(form),
    level: given.get("level"),
    dose,
    times: times.length && times,
  };
  const options = Object.entries(all).filter(([, value]) => value);

  if (given.get("source") === "uploaded") {
    if (!table) throw new Problem("Choose a table of the formulations to predict.", "table");
    const body = formWithTable(table);
    options.forEach(([name, value]) => body.set(name, value));
    return body;
  }
  const cells = [...form.querySelectorAll("[data-column]")].map((input) => [
    input.dataset.column,
    input.value.trim() || null,
  ]);
  if (!cells.some(([, value]) => value)) throw new Problem("Give at least one value.", "rows");
  return { rows: [Object.fromEntries(cells)], ...Object.fromEntries(options) };
}
