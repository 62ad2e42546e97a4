// Predictions for a typed formulation or an uploaded table.

import { Problem, download, formWithTable, html } from "../api.js";
import { whileBusy } from "../banner.js";
import { onClick } from "../dom.js";
import { clearErrors, readTimes, showChosenFile, showError, showSections } from "../form/fields.js";
import { showRendered } from "../plots.js";

export async function showPredict(page, signal, { id }) {
  await showRendered(page, await html(`views/jobs/${id}/predict`, { signal }));
  const [form, output] = [page.querySelector("form"), page.querySelector("#prediction")];
  if (!form) return;
  let [shown, table, changed] = [null, null, false];

  async function predict() {
    const body = readRequest(form, table);
    changed = false;
    const rendered = await html(`views/jobs/${id}/predict`, { body, signal });
    shown = body;
    output.classList.toggle("stale", changed);
    await showRendered(output, rendered);
    output.scrollIntoView({ block: "nearest" });
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    clearErrors(form);
    whileBusy(form.querySelector(".primary"), predict, (error) => {
      const typed = form.elements.source.value === "typed";
      showError(
        form,
        typed && error.field === "table" ? new Problem(error.message, "rows") : error,
        true,
      );
    });
  });
  // A prediction must not pass for that of values which were changed after it.
  form.addEventListener("input", () => {
    changed = true;
    output.classList.toggle("stale", shown !== null);
  });
  form.addEventListener("change", async ({ target }) => {
    showSections(form, [form.elements.source.value]);
    if (target.type !== "file" || !target.files.length) return;
    // A copy, since a browser will not send a file that has been saved again since it was chosen.
    const [file] = target.files;
    table = new File([await file.arrayBuffer()], file.name);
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
    whileBusy(button, () => download(`views/jobs/${id}/blank-table`, "new-formulations.xlsx")),
  );
  onClick(output, "[data-format]", (button) => {
    const { format } = button.dataset;
    whileBusy(button, () =>
      download(`v1/jobs/${id}/predict?format=${format}`, `predictions.${format}`, { body: shown }),
    );
  });
}

function readRequest(form, table) {
  const given = new FormData(form);
  // Each point has a field of its own and is a percentage, so a comma in it is a decimal mark.
  const points = given.getAll("reference").map((point) => point.trim().replaceAll(",", "."));
  const dose = given.get("dose")?.trim();
  if (/^[\d\s.,-]+$/.test(dose ?? "") && !(Number(dose) > 0))
    throw new Problem("Give a number above 0, such as 2.5.", "dose");
  const times = readTimes(given.get("times") ?? "", "times");
  const all = {
    reference: points.some(Boolean) && points.join(","),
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
