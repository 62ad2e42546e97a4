// Pieces that several pages are built from. They match the report's templates/parts.html.

import { h } from "./dom.js";

const SHORTEST_STEM = 16;

export const count = (number) => Math.round(number).toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** A long start that all share is said once, as in the report. */
export function names(all, most = 3) {
  const texts = all.map(String);
  const starts = [...(texts[0] ?? "").matchAll(/[ _](?=.)/g)].map(({ index, input }) =>
    input.slice(0, index + 1),
  );
  const stem = starts.findLast((start) => texts.every((text) => text.startsWith(start)));
  const cut = stem?.length >= SHORTEST_STEM ? stem.length : 0;
  const listed = texts.slice(0, most).map((text, at) => text.slice(at && cut));
  return listed.join(", ") + (all.length > most ? ` and ${count(all.length - most)} more` : "");
}

/** A column's first few values, without the long decimals that spreadsheets compute. */
export function samplesOf({ type, samples, distinct }, most) {
  const short = (cell) =>
    type === "number" && /\.\d{7}/.test(cell) ? String(Number(Number(cell).toPrecision(6))) : cell;
  return samples.slice(0, most).map(short).join(", ") + (distinct > most ? ", …" : "");
}

export function duration(seconds) {
  if (seconds < 90) return `${Math.max(Math.round(seconds), 1)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const moment = (iso) =>
  new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function fileSize(bytes) {
  if (bytes < 1e4) return `${count(bytes)} bytes`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(2)} MB`;
}

export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);
export const notice = (text) => text && h("p", { class: "notice" }, text);
export const numberCell = (...content) => h("td", { class: "number" }, ...content);

export function tile(label, value, note, main = false) {
  const content = [h("dt", {}, label), h("dd", { class: "value" }, value), h("dd", {}, note)];
  return h("div", { class: main ? "tile main" : "tile" }, content);
}

/** A heading is a name, or [name] for a column of numbers. */
export function table(label, headings, rows) {
  const cells = headings.map((heading) =>
    h("th", { scope: "col", class: Array.isArray(heading) && "number" }, heading),
  );
  const content = h("table", {}, h("thead", {}, h("tr", {}, cells)), h("tbody", {}, rows));
  return h("div", { class: "table", role: "region", "aria-label": label, tabindex: 0 }, content);
}

export function confirmed(question, verb) {
  const dialog = document.querySelector("#confirm-dialog");
  dialog.querySelector("p").textContent = question;
  dialog.querySelector(".danger").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
