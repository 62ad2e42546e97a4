// What forms share: errors beside their fields, sections that come and go, times and the drop zone.

import { Problem } from "../api.js";
import { h } from "../dom.js";
import { inFormWords } from "./advice.js";

export const fieldOf = (form, key) =>
  [...form.querySelectorAll("[data-field]")].find((f) => f.dataset.field === key);

export function clearErrors(form) {
  form.querySelectorAll("#field-error").forEach((message) => message.remove());
  for (const control of form.querySelectorAll("[aria-invalid]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
}

/** Return the message as it is shown. */
export function showError(form, { message, field }, takeFocus = false) {
  clearErrors(form);
  const named = fieldOf(form, field);
  const place = named && !named.closest("[hidden]") ? named : fieldOf(form, "other");
  const text = h(
    "p",
    { id: "field-error", class: "notice error", role: "alert" },
    inFormWords(message, form),
  );
  place.append(text);
  place.closest("details")?.setAttribute("open", "");
  const control = place.querySelector("summary, input, select, textarea");
  if (control?.closest("[data-field]") === place && !place.querySelector(".inputs")) {
    control.setAttribute("aria-invalid", "true");
    control.setAttribute("aria-describedby", text.id);
  }
  if (takeFocus) {
    control?.focus({ preventScroll: true });
    text.scrollIntoView({ block: "center" });
  }
  return text.textContent;
}

export function showSections(form, active) {
  form
    .querySelectorAll("[data-when]")
    .forEach((section) => (section.hidden = !active.includes(section.dataset.when)));
}

/** A comma is a decimal mark, but "1,000" could as well be a thousand. */
export function readNumber(text, key) {
  const number = Number(text.replace(",", "."));
  if (!Number.isFinite(number) || /^\s*-?[1-9]\d{0,2},\d{3}\s*$/.test(text))
    throw new Problem(`Write “${text.trim()}” as a plain number, such as 1000 or 2.5.`, key);
  return number;
}

/** The times must rise, which also catches a decimal comma: "0,5, 1" would be 0, 5 and 1. */
export function readTimes(text, key) {
  const pieces = text.split(/[\s,;]+/).filter(Boolean);
  const times = pieces.map(Number);
  const mixesCommas = /\d,\d/.test(text) && /\d,?[\s;]+\d/.test(text);
  if (
    mixesCommas ||
    !times.every((time, at) => Number.isFinite(time) && !(time <= times[at - 1]))
  ) {
    throw new Problem("Give rising numbers with a decimal point, such as 0.5, 1, 2.", key);
  }
  return times;
}

export function showChosenFile(input, name) {
  const zone = input.closest(".drop");
  const prompt = zone.querySelector("strong");
  prompt.dataset.empty ??= prompt.textContent;
  prompt.textContent = name ?? prompt.dataset.empty;
  zone.classList.toggle("filled", name !== null);
}
