// Between the New job form and a job spec.

import { Problem } from "../api.js";
import {
  applies,
  controlOf,
  controlsOf,
  emptyControls,
  isBlank,
  readControl,
  ticked,
  writeControl,
} from "./controls.js";
import { fieldOf, showSections } from "./fields.js";

const CURVE_NEEDS = {
  id: "Choose the column that tells one curve from another.",
  time: "Choose the column that holds the time.",
};

export function showApplicable(form) {
  const [kind, long, targets] = ["kind", "curve", "targets"].map((key) =>
    readControl(controlOf(form, key)),
  );
  // A field that holds a choice stays in sight, and so in the spec.
  const holds = (...keys) => keys.some((key) => controlOf(form, key).value);
  const isNoCurve = form.querySelector("#times-flag").checked;
  const several = !long && (targets.length > 1 || holds("times") || isNoCurve);
  const timed = long || holds("times", "time_unit", "cumulative");
  showSections(form, [kind, long && "long", several && "several", timed && "timed"]);
}

/** Return as much of a spec as the form holds. What is blank is left to the server's defaults. */
export function readSpec(form) {
  const [spec, further] = [readFields(form), readFurther(form)];
  const clash = Object.keys(spec).find((key) => key in further && !same(spec[key], further[key]));
  if (clash) {
    const field = `“${fieldOf(form, clash).dataset.label}”`;
    throw new Problem(`${field} above and "${clash}" here disagree. Keep one of them.`, "spec");
  }
  if (spec.curve && missingFromCurve(spec.curve)) delete spec.curve;
  return { ...spec, ...further };
}

/**
 * Return the form as a spec that `fillSpec` shows again. An entry that makes no sense yet is kept
 * as it was typed, and Further settings that make none are kept as text, under `spec`.
 */
export function draftSpec(form) {
  const sheet = readControl(controlOf(form, "sheet"));
  const spec = { ...(sheet !== "" && { sheet }), ...readFields(form, asTyped) };
  try {
    const further = readFurther(form);
    if (!Object.keys(further).some((key) => key in spec)) return { ...spec, ...further };
  } catch {
    // `readSpec` reports it.
  }
  return { ...spec, spec: form.querySelector("#spec").value };
}

/** A field that is blank must not pass for unset while Further settings hold its key. */
export function markFurtherSettings(form) {
  let further = {};
  try {
    further = readFurther(form);
  } catch {
    // `readSpec` reports it.
  }
  for (const { id } of controlsOf(form)) {
    fieldOf(form, id).classList.toggle("set-further", Object.hasOwn(further, id));
  }
}

/** Throw what the server cannot see: a part of the form that was begun, or is still empty. */
export function checkComplete(form, spec) {
  if (!spec.targets) throw new Problem("Choose at least one column to predict.", "targets");
  if (spec.kind === "compare" && !ticked(controlOf(form, "models")).length)
    throw new Problem("Choose at least one model.", "models");
  const { curve } = readFields(form);
  const missing = curve && missingFromCurve(curve);
  if (missing) throw new Problem(CURVE_NEEDS[missing], `curve.${missing}`);
  const unfinished = controlsOf(form).find((c) => applies(c) && c.isComplete === false);
  if (unfinished) throw new Problem("Finish this rule, or remove it.", unfinished.id);
}

/** Make the form say `spec`. What its field cannot say exactly goes to Further settings. */
export function fillSpec(form, { spec: typed, ...given }) {
  const spec = withoutDefaults(form, given);
  const fill = (keys) => {
    emptyControls(form);
    for (const control of controlsOf(form)) {
      const [key, part] = control.id.split(".");
      const value = part ? spec[key]?.[part] : spec[key];
      if (keys.includes(key) && value !== undefined) writeControl(control, value);
    }
    form.querySelector("#sheet-field").hidden = !form.querySelector("#sheet").value;
    showApplicable(form);
  };
  const keys = Object.keys(spec);
  fill(keys);
  const said = readFields(form, asTyped);
  const further = keys.filter((key) => !same(said[key], spec[key]));
  fill(keys.filter((key) => !further.includes(key)));
  const lines = further.map((key) => `  "${key}": ${JSON.stringify(spec[key])}`);
  form.querySelector("#spec").value = typed ?? (lines.length ? `{\n${lines.join(",\n")}\n}` : "");
  // An option that is set must not be out of sight.
  for (const details of form.querySelectorAll(".more, #reading-options")) {
    const hasFurther = details.querySelector("#spec")?.value;
    details.open = hasFurther || controlsOf(details).some(({ id }) => id in spec);
  }
}

/** Do what `change` says, and leave all else as it was entered. */
export function changeSpec(form, change) {
  const further = readFurther(form);
  for (const [key, value] of Object.entries(change)) {
    const control = controlOf(form, key);
    if (!control || key in further) {
      further[key] = value;
      form.querySelector("#spec").value = JSON.stringify(further);
      continue;
    }
    if (key === "curve")
      Object.keys(value).forEach((part) => changeSpec(form, { [`curve.${part}`]: value[part] }));
    const { as } = control.dataset;
    if (as === "rules" && value) control.spec = { ...control.spec, ...value };
    else if (as === "columns" && typeof value !== "boolean")
      control.value = control.value.concat(value);
    else writeControl(control, value);
    control.closest("details")?.setAttribute("open", "");
  }
}

function withoutDefaults(form, values, prefix = "") {
  const isSet = ([key, value]) =>
    key === "curve"
      ? value
      : !isBlank(value) && String(value) !== controlOf(form, prefix + key)?.dataset.default;
  const set = Object.fromEntries(Object.entries(values).filter(isSet));
  return set.curve ? { ...set, curve: withoutDefaults(form, set.curve, "curve.") } : set;
}

function readFields(form, read = readControl) {
  const spec = {};
  for (const control of controlsOf(form).filter(applies)) {
    const [key, part] = control.id.split(".");
    const value = read(control);
    if (isBlank(value)) continue;
    if (part) spec[key][part] = value;
    else spec[key] = key === "curve" ? {} : value;
  }
  return spec;
}

function asTyped(control) {
  try {
    return readControl(control);
  } catch {
    return control.dataset.as === "rules" ? null : control.value;
  }
}

function readFurther(form) {
  try {
    const settings = JSON.parse(form.querySelector("#spec").value.trim() || "{}");
    if (settings?.constructor === Object) return settings;
  } catch {
    // Browsers word this for programmers.
  }
  throw new Problem('Write these as a JSON object, such as {"methods": ["genetic"]}.', "spec");
}

const missingFromCurve = (curve) => Object.keys(CURVE_NEEDS).find((key) => !(key in curve));

/** Whether the server takes two values alike. It reads 5, "5" and [5] as one. */
const same = (a, b) => JSON.stringify(canonical(a)) === JSON.stringify(canonical(b));

function canonical(value) {
  if (Array.isArray(value)) return value.length === 1 ? canonical(value[0]) : value.map(canonical);
  if (value?.constructor !== Object) return String(value);
  const keys = Object.keys(value).sort();
  return keys.map((key) => [key, canonical(value[key])]);
}
