// What was typed into a job's forms, kept through a reload and a visit to another tab.

import { recall, remember } from "../memory.js";

/** A column's control is known by its column, since other features put others in its place. */
const keyOf = ({ dataset, id, name }) => (dataset.column ? `column ${dataset.column}` : id || name);
const stateOf = ({ type }) => (type === "checkbox" ? "checked" : "value");
const controlsIn = (form) =>
  [...form.querySelectorAll("input:not([type=file], [type=radio]), select")].filter(keyOf);

/** `page` names the form. The reference profile is shared by all forms of a job. */
export function keepEntries(form, page, id, more = {}) {
  const entries = controlsIn(form).map((control) => [keyOf(control), control[stateOf(control)]]);
  const isShared = ([key]) => key.startsWith("reference-");
  const { true: shared = [], false: others = [] } = Object.groupBy(entries, isShared);
  addEntries("reference", id, Object.fromEntries(shared));
  addEntries(page, id, { ...Object.fromEntries(others), ...more });
}

export function addEntries(page, id, entries) {
  remember(`${page} ${id}`, { ...recall(`${page} ${id}`), ...entries });
}

export const keptEntries = (page, id) => ({
  ...recall(`${page} ${id}`),
  ...recall(`reference ${id}`),
});

export function restoreEntries(form, entries) {
  for (const control of controlsIn(form)) {
    control[stateOf(control)] = entries[keyOf(control)] ?? control[stateOf(control)];
  }
}

/** Each point has a field of its own and is a percentage, so a comma in it is a decimal mark. */
export function readReference(form) {
  const given = new FormData(form).getAll("reference");
  const points = given.map((point) => point.trim().replaceAll(",", "."));
  return points.some(Boolean) ? points.join(",") : null;
}
