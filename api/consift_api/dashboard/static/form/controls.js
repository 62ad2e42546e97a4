// The New job form's controls. A control's id is its spec key, and its data-as its type.

import { Problem } from "../api.js";
import { h } from "../dom.js";
import "./column-picker.js";
import { readNumber, readTimes } from "./fields.js";
import "./rules.js";

const boxes = (control) => [...control.querySelectorAll("input")];
const ticked = (control) => boxes(control).flatMap((box) => (box.checked ? [box.value] : []));
const tick = (control, values) =>
  boxes(control).forEach((box) => (box.checked = values.includes(box.value)));
const listed = (value) => [value].flat();
const named = (value) => listed(value).filter((name) => typeof name === "string");

// `get` and `set` move what the user sees, finished or not. `read` and `write` move a spec's value.
const PLAIN = {
  get: (control) => control.value,
  set: (control, value) => (control.value = value),
  read: (control) => control.value.trim(),
  write(control, value) {
    this.set(control, String(value));
  },
};
const TYPES = {
  text: PLAIN,
  number: { ...PLAIN, read: ({ value, id }) => value.trim() && readNumber(value, id) },
  truth: { ...PLAIN, read: ({ value }) => value && value === "true" },
  times: {
    ...PLAIN,
    read: ({ value, id }) => readTimes(value, id),
    write: (control, times) => (control.value = listed(times).join(", ")),
  },
  // It holds its sheet also while the table is a file without that sheet.
  sheet: {
    ...PLAIN,
    set(control, name) {
      if (![...control.options].some(({ value }) => value === name))
        control.append(h("option", { value: name }, name));
      control.value = name;
    },
    read: (control) => control.value,
    write(control, name) {
      this.set(control, named(name)[0] ?? "");
    },
  },
  check: {
    get: (control) => control.checked,
    set: (control, checked) => (control.checked = checked),
    read: (control) => control.checked || "",
    write: (control, value) => (control.checked = Boolean(value)),
  },
  checks: { get: ticked, set: tick, read: ticked, write: (c, value) => tick(c, listed(value)) },
  radios: { get: ticked, set: tick, read: (c) => ticked(c)[0], write: (c, v) => tick(c, [v]) },
  columns: { ...PLAIN, read: (c) => c.value, write: (c, names) => (c.value = named(names)) },
  column: { ...PLAIN, read: (c) => c.value[0], write: (c, name) => (c.value = named(name)) },
  rules: { ...PLAIN, read: (c) => c.spec, write: (c, rules) => (c.spec = rules) },
};

const typeOf = (control) =>
  TYPES[control.dataset.as] ?? (control.dataset.flag ? TYPES.check : PLAIN);
const flagOf = (control) => control.parentElement.querySelector(`[id="${control.id}-flag"]`);
const everything = (form) => [...form.querySelectorAll("[data-as], [data-flag], #spec")];

export const controlsOf = (form) => [...form.querySelectorAll("[data-as]")];
export const controlOf = (form, key) => controlsOf(form).find(({ id }) => id === key);

/** Whether the other choices leave this control a part to play. */
export const applies = (control) => !control.closest("[data-when][hidden], #sheet-field[hidden]");

export const isBlank = (value) =>
  value == null || value === "" || (typeof value === "object" && !Object.keys(value).length);

export function readControl(control) {
  const [value, flag] = [typeOf(control).read(control), flagOf(control)];
  if (!flag?.checked) return value;
  if (isBlank(value)) return JSON.parse(flag.dataset.flag);
  const said = flag.labels[0].textContent.trim();
  throw new Problem(`Either clear this, or untick “${said}”.`, control.id);
}

export function writeControl(control, value) {
  const flag = flagOf(control);
  if (flag && JSON.stringify(value) === flag.dataset.flag) flag.checked = true;
  else typeOf(control).write(control, value);
}

/** Return all that the user has entered, as plain data. */
export const entriesOf = (form) =>
  Object.fromEntries(everything(form).map((control) => [control.id, typeOf(control).get(control)]));

export function enter(form, entries) {
  for (const control of everything(form)) {
    if (control.id in entries) typeOf(control).set(control, entries[control.id]);
  }
}
