// Predicting from other features than the job's selection. The address names them by position.

import { h } from "../dom.js";
import { asColumn } from "../form/column-picker.js";

export function connectFeatureChoice(page) {
  const basis = page.querySelector(".basis");
  if (!basis) return;
  const { names, current } = JSON.parse(basis.dataset.features);
  const [choice, custom, picker] = basis.querySelectorAll("select, .custom, column-picker");
  const use = (positions) =>
    location.assign(location.hash.split("?")[0] + (positions && `?features=${positions}`));
  picker.offer(names.map(asColumn));
  if (!custom.hidden) picker.value = current;
  choice.addEventListener("change", () => {
    custom.hidden = choice.value !== "custom";
    if (custom.hidden) use(choice.value);
    else picker.value = current;
  });
  custom.querySelector(":scope > button").addEventListener("click", () => {
    const picked = new Set(picker.value);
    if (picked.size) use(names.flatMap((name, at) => (picked.has(name) ? [at] : [])).join(","));
    else picker.querySelector("summary").click();
  });
}

/** The report has the same front, but nothing to link to. */
export function linkTabs(page, id, query) {
  for (const link of page.querySelectorAll("a[data-tab]")) {
    link.href = `#/jobs/${id}${link.dataset.tab}${query}`;
  }
  for (const row of page.querySelectorAll("#front [data-features]")) {
    const href = `#/jobs/${id}/predict?features=${row.dataset.features}`;
    row.lastElementChild.append(h("a", { href, class: "on-screen" }, "Predict from these"));
  }
}
