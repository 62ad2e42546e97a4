// Predicting from other features than the job's selection. The address names them by position.

import { h } from "../dom.js";
import { asColumn } from "../form/column-picker.js";

export function connectFeatureChoice(page) {
  const basis = page.querySelector(".basis");
  if (!basis) return;
  const { names, current } = JSON.parse(basis.dataset.features);
  const [choice, own, picker] = basis.querySelectorAll("select, .own, column-picker");
  const use = (positions) =>
    location.assign(location.hash.split("?")[0] + (positions && `?features=${positions}`));
  picker.offer(names.map(asColumn));
  if (!own.hidden) picker.value = current;
  choice.addEventListener("change", () => {
    own.hidden = choice.value !== "own";
    if (own.hidden) use(choice.value);
    else picker.value = current;
  });
  own.querySelector(":scope > button").addEventListener("click", () => {
    const picked = new Set(picker.value);
    if (picked.size) use(names.flatMap((name, at) => (picked.has(name) ? [at] : [])).join(","));
    else picker.querySelector("summary").click();
  });
}

/** The report has the same table, but nothing to link to. */
export function linkFront(page, id) {
  for (const row of page.querySelectorAll("#front [data-features]")) {
    const href = `#/jobs/${id}/predict?features=${row.dataset.features}`;
    row.lastElementChild.append(h("a", { href, class: "on-screen" }, "Predict from these"));
  }
}
