// Between the New job form and a job spec. A control's id is its spec key.

import { Problem } from "../api.js";
import "./column-picker.js";
import "./column-rules.js";
import { readTimes } from "./fields.js";

const control = (form, key) => form.querySelector(`[id="${key}"]`);
const PLAIN_KEYS = [
  "sheet",
  "targets",
  "group",
  "ignore",
  "keep",
  "categorical",
  "metric",
  "target_scale",
  "seed",
];
const CURVE_NEEDS = {
  id: "Choose the column that tells one curve from another.",
  time: "Choose the column that holds the time.",
  at: "Give the times to predict, such as 1, 7, 14.",
};

export function offerColumns(form, columns) {
  form.querySelectorAll("column-picker, column-rules").forEach((element) => element.offer(columns));
}

/** Return as much of a spec as the form holds. What is blank is left to the server's defaults. */
export function readSpec(form) {
  const value = (key) => control(form, key).value;
  const checked = (key) => control(form, key).checked;
  const given = new FormData(form);
  const kind = given.get("kind");
  const curve = checked("long") && readCurve(form);
  const where = Map.groupBy(value("where"), ([column]) => column);
  const spec = withoutBlanks({
    kind,
    ...Object.fromEntries(PLAIN_KEYS.map((key) => [key, value(key)])),
    f2_cutoff: value("f2_cutoff").replace(",", "."),
    where:
      where.size &&
      Object.fromEntries(
        [...where].map(([column, rules]) => [column, rules.map(([, cell]) => cell)]),
      ),
    curve: curve && Object.keys(CURVE_NEEDS).every((key) => key in curve) && curve,
    task: checked("task") && "classification",
    preset: kind === "select" && value("preset"),
    models: kind === "compare" && given.getAll("models"),
  });
  return { ...spec, ...readFurtherSettings(value("spec")) };
}

/** Throw what the server cannot see: a part of the form that was begun, or is still empty. */
export function checkComplete(form, spec) {
  if (!spec.targets) throw new Problem("Choose at least one column to predict.", "targets");
  if (spec.kind === "compare" && !spec.models)
    throw new Problem("Choose at least one model.", "models");
  if (control(form, "long").checked && !spec.curve) {
    const missing = Object.keys(CURVE_NEEDS).find((key) => !(key in readCurve(form)));
    throw new Problem(CURVE_NEEDS[missing], `curve.${missing}`);
  }
  for (const rules of form.querySelectorAll("column-rules")) {
    if (!rules.closest("[hidden]") && !rules.isComplete)
      throw new Problem("Finish this rule, or remove it.", rules.id);
  }
}

export function fillSpec(form, { targets = [], ignore = [], metric = "", ...further } = {}) {
  form.reset();
  form.querySelectorAll("column-picker, column-rules").forEach((element) => element.clear());
  const spec = Object.keys(further).length ? JSON.stringify(further) : "";
  const values = { targets, ignore, metric, spec };
  Object.entries(values).forEach(([key, value]) => (control(form, key).value = value));
}

function readCurve(form) {
  const value = (key) => control(form, `curve.${key}`).value;
  return withoutBlanks({
    id: value("id"),
    time: value("time")[0],
    at: readTimes(value("at"), "curve.at"),
    reduce: value("reduce").length && Object.fromEntries(value("reduce")),
    after_end: control(form, "curve.after_end").checked && "hold",
  });
}

function readFurtherSettings(text) {
  try {
    const settings = JSON.parse(text.trim() || "{}");
    if (settings?.constructor === Object) return settings;
  } catch {
    // Browsers word this for programmers.
  }
  throw new Problem('Write these as a JSON object, such as {"outer_folds": 10}.', "spec");
}

function withoutBlanks(values) {
  return Object.fromEntries(
    Object.entries(values).filter(([, value]) => value && value.length !== 0),
  );
}
