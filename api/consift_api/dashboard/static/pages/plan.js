// From factors and their ranges to a first sheet of runs.

import { fromTemplate } from "../dom.js";
import { connectAnswer } from "../form/answer.js";
import { keepEntries, keptEntries, restoreEntries } from "../form/entries.js";
import { readNumber, showError, showSections } from "../form/fields.js";
import { connectFilledSheet } from "./new-job.js";

export function showPlan(page, signal) {
  page.append(fromTemplate("plan-page"));
  const [form, output] = [page.querySelector("form"), page.querySelector("#plan")];
  const [factors, { aim, runs, total, targets }] = [form.querySelector("#factors"), form.elements];
  const parts = () =>
    factors.finished.flatMap(([name, kind]) => (kind === "part" ? name.trim() : []));
  const measured = () => targets.value.split(/[,;]/).flatMap((name) => name.trim() || []);
  const showTotal = () => showSections(form, [parts().length && "mixture"]);

  connectAnswer(form, output, {
    path: () => "views/plan",
    signal,
    read: () => ({
      factors: factors.spec,
      aim: aim.value,
      runs: runs.value.trim() ? readNumber(runs.value, "runs") : null,
      total: parts().length
        ? { columns: parts(), sum: readNumber(total.value || "100", "total") }
        : null,
      targets: measured(),
    }),
    file: (format) => [`v1/plans?format=${format}`, `plan.${format}`],
    keep: (planned) =>
      keepEntries(form, "plan", "", { factors: factors.value, aim: aim.value, planned }),
    onShown: () => output.scrollIntoView({ block: "nearest" }),
    onError: (error) => showError(form, error, true),
  });
  form.addEventListener("input", showTotal);
  connectFilledSheet(output, { spec: () => ({ targets: measured() }) });

  const kept = keptEntries("plan", "");
  restoreEntries(form, kept);
  factors.value = kept.factors ?? [[], [], []];
  aim.value = kept.aim ?? "optimise";
  showTotal();
  if (kept.planned) form.requestSubmit();
}
