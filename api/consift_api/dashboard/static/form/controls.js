// The New job form's controls. A control's id is its spec key, and its data-as its type.

import { Problem } from "../api.js";
import { h } from "../dom.js";
import "./column-picker.js";
import { readNumber, readTimes } from "./fields.js";
import "./rules.js";

const boxes = (control) => [...control.querySelectorAll("input")];
const tick = (control, values) =>
  boxes(control).forEach((box) => (box.checked = values.includes(box.value)));
const listed = (value) => [value].flat();
const named = (value) => listed(value).filter((name) => typeof name === "string");

export const ticked = (control) => boxes(control).flatMap((box) => (box.checked ? box.value : []));

// Each reads its key's value in a spec from a control, and writes one to it.
const TEXT = { read: ({ value }) => value.trim(), write: (c, value) => (c.value = String(value)) };
const AS_JSON = {
  read: ({ value }) => value && JSON.parse(value),
  write: (control, value) => (control.value = JSON.stringify(value)),
};
const TYPES = {
  text: TEXT,
  json: AS_JSON,
  number: { ...TEXT, read: ({ value, id }) => value.trim() && readNumber(value, id) },
  times: {
    read: ({ value, id }) => readTimes(value, id),
    write: (control, times) => (control.value = listed(times).join(", ")),
  },
  // It holds its sheet also while the table is a file without that sheet.
  sheet: {
    ...AS_JSON,
    write(control, name) {
      const value = JSON.stringify(name);
      if (![...control.options].some((option) => option.value === value))
        control.append(h("option", { value }, String(name)));
      control.value = value;
    },
  },
  check: { read: ({ checked }) => checked || "", write: (c, value) => (c.checked = !!value) },
  checks: {
    read: (c) => (boxes(c).every((box) => box.checked === box.defaultChecked) ? "" : ticked(c)),
    write: (control, value) => tick(control, listed(value)),
  },
  radios: { read: (control) => ticked(control)[0], write: (c, value) => tick(c, [value]) },
  columns: { read: (c) => c.value, write: (c, names) => (c.value = named(names)) },
  column: { read: (c) => c.value[0], write: (c, name) => (c.value = named(name)) },
  rules: { read: (c) => c.spec, write: (c, rules) => (c.spec = rules) },
};

const typeOf = (control) => TYPES[control.dataset.as];
const flagOf = (control) => control.parentElement.querySelector(`[id="${control.id}-flag"]`);

export const controlsOf = (form) => [...form.querySelectorAll("[data-as][id]")];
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

export function emptyControls(form) {
  form.reset();
  controlOf(form, "sheet").value = "";
  form.querySelectorAll("column-picker, .rules").forEach((control) => (control.value = []));
}
