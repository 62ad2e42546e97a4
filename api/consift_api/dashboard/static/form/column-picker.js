// <column-picker>: chooses columns by name, in the order picked, out of thousands if need be.
// A choice that the table lacks stays, and is marked.

import { h, onClick, update } from "../dom.js";
import { count, samplesOf } from "../parts.js";
import { between, inRuns, matching, startingWith } from "./column-search.js";

const MOST_LISTED = 200;
const MOST_CHIPS = 12;

const namesOf = (columns) => columns.map(({ name }) => name);

/** For `offer`, where only the name is known. */
export const asColumn = (name) => ({ name, samples: [], distinct: 0 });

class ColumnPicker extends HTMLElement {
  #columns = [];
  #chosen = new Set();
  #missing = [];
  #lastToggled = null;
  #summary = h("summary", { class: "chips" });
  #search = h("input", { type: "search", "aria-label": "Find a column" });
  #list = h("div", { class: "options", tabindex: -1 });
  #footer = h("div", { class: "actions" });
  #menu = h("div", { class: "menu", tabindex: -1 }, this.#search, this.#list, this.#footer);
  #details = h("details", {}, this.#summary, this.#menu);

  connectedCallback() {
    if (this.firstChild) return;
    this.append(this.#details);
    this.#search.placeholder = this.#single
      ? "Type to find a column"
      : "A name, or a range: 1800 to 1999";
    if (this.id) {
      this.#summary.id = `${this.id}-value`;
      this.#summary.setAttribute("aria-labelledby", `${this.id}-label ${this.id}-value`);
    } else this.#summary.ariaLabel = this.dataset.label;
    // Not on `toggle`, which comes late enough to swallow a quick typist's first letters.
    this.#summary.addEventListener("click", (event) => {
      event.preventDefault();
      this.#details.open = !this.#details.open;
      this.#search.value = "";
      this.#lastToggled = null;
      this.#render();
      if (!this.#details.open) return;
      this.#search.focus();
      this.#menu.scrollIntoView({ block: "nearest" });
    });
    this.#details.addEventListener("input", (event) => {
      event.stopPropagation();
      if (event.target === this.#search) this.#render();
    });
    this.#list.addEventListener("click", ({ target, shiftKey }) => {
      if (target.type === "checkbox") this.#toggle(target.value, shiftKey);
    });
    onClick(this, "[data-key=all]", () => this.#set(namesOf(this.#found()), true));
    onClick(this, "[data-key=starting]", () => this.#set(namesOf(this.#starting()), true));
    onClick(this, "[data-key=none]", () => this.#set(namesOf(this.#found()), false));
    onClick(this, "[data-key=done]", () => this.#close());
    this.addEventListener("keydown", (event) => this.#onKey(event));
    this.addEventListener("focusout", ({ relatedTarget: next }) => {
      if (next && !this.contains(next)) this.#details.open = false;
    });
    this.#render();
  }

  get #single() {
    return this.dataset.as === "column";
  }

  get value() {
    return [...this.#chosen];
  }

  set value(names) {
    const known = new Set(namesOf(this.#columns));
    this.#chosen = new Set(names);
    this.#missing = known.size ? this.value.filter((name) => !known.has(name)) : [];
    this.#render();
  }

  get named() {
    return this.value;
  }

  offer(columns) {
    this.#columns = columns;
    this.value = this.named;
  }

  /** With no `other`, drop `name`. */
  replaceColumn(name, other) {
    this.value = this.value.map((chosen) => (chosen === name ? other : chosen)).filter(Boolean);
  }

  #found() {
    const missing = this.#missing.map((name) => ({ name, isMissing: true }));
    return matching([...missing, ...this.#columns], this.#search.value);
  }

  #starting() {
    return startingWith(this.#found(), this.#search.value);
  }

  #set(names, chosen) {
    const changed = new Set(names);
    const kept = this.#single ? [] : this.value;
    this.value = chosen ? [...kept, ...names] : kept.filter((name) => !changed.has(name));
    this.dispatchEvent(new Event("input", { bubbles: true }));
  }

  #toggle(name, sinceLast = false) {
    const listed = namesOf(this.#found());
    const from = sinceLast && !this.#single ? listed.indexOf(this.#lastToggled) : -1;
    const names = from < 0 ? [name] : between(listed, from, listed.indexOf(name));
    this.#lastToggled = name;
    this.#set(names, !this.#chosen.has(name));
    if (this.#single) this.#close();
  }

  #close() {
    this.#details.open = false;
    this.#summary.focus();
    // The second half of a double click would land on whatever the list had covered.
    const swallow = (event) => {
      if (event.detail < 2) return;
      event.preventDefault();
      event.stopPropagation();
    };
    addEventListener("click", swallow, { capture: true, once: true });
  }

  #onKey(event) {
    const { key, target } = event;
    if (!this.#details.open) return;
    const stops = [this.#search, ...this.#list.querySelectorAll("input")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (key === "Escape") this.#close();
    else if (step) stops[stops.indexOf(target) + step]?.focus();
    else if (key === "Enter" && target === this.#search) this.#pickTyped();
    else if (key === "Enter" && stops.includes(target)) target.click();
    else return;
    event.preventDefault();
  }

  #pickTyped() {
    const [found, typed] = [namesOf(this.#found()), this.#search.value.trim().toLowerCase()];
    if (!typed) return this.#close();
    const isRange = found.length > 0 && !found[0].toLowerCase().includes(typed);
    if (isRange && !this.#single) this.#set(found, true);
    else if (found.length) this.#toggle(found.find((n) => n.toLowerCase() === typed) ?? found[0]);
    this.#search.select();
  }

  #render() {
    const chips = this.#chips();
    update(this.#summary, chips.length ? chips : this.dataset.empty);
    const found = this.#details.open ? this.#found() : [];
    const rest = found.length - MOST_LISTED;
    const remark = found.length
      ? rest > 0 && `${count(rest)} more. Type to narrow the list.`
      : "No column has that in its name.";
    update(
      this.#list,
      found.slice(0, MOST_LISTED).map(option),
      remark && h("p", { class: "hint" }, remark),
    );
    this.#list
      .querySelectorAll("input")
      .forEach((box) => (box.checked = this.#chosen.has(box.value)));
    update(this.#footer, this.#buttons(found));
  }

  #chips() {
    const runs = inRuns(this.value, this.#columns);
    const chip = (run) =>
      run.length > 1
        ? h("span", {}, `${run[0]} to ${run.at(-1)} (${count(run.length)})`)
        : h("span", { class: this.#missing.includes(run[0]) && "missing" }, run[0]);
    const rest = runs.slice(MOST_CHIPS).flat().length;
    const more = rest ? [h("span", {}, `and ${count(rest)} more`)] : [];
    return [...runs.slice(0, MOST_CHIPS).map(chip), ...more];
  }

  /** Each says how many columns it takes, since the list may not show them all. */
  #buttons(found) {
    const button = (key, text) =>
      h("button", { type: "button", class: "link", "data-key": key }, text);
    const typed = this.#search.value.trim();
    const picked = found.filter(({ name }) => this.#chosen.has(name)).length;
    const starting = typed ? this.#starting().length : 0;
    const offersMany = !this.#single && typed && found.length > 1;
    const partly = starting > 0 && starting < found.length;
    return [
      button("done", "Done"),
      picked > 0 && button("none", typed ? `Clear these ${count(picked)}` : "Clear all"),
      offersMany &&
        partly &&
        button("starting", `Pick the ${count(starting)} that start with “${typed}”`),
      offersMany &&
        button("all", `Pick all ${count(found.length)}${partly ? ` that hold “${typed}”` : ""}`),
    ];
  }
}

// The arrow keys reach the options, so Tab need not visit each of them.
function option({ name, isMissing, ...column }) {
  return h(
    "label",
    { class: "check", "data-key": `column ${name}` },
    h("input", { type: "checkbox", value: name, tabindex: -1, "aria-label": name }),
    h("span", {}, name),
    h("small", {}, isMissing ? "not in this table" : samplesOf(column, 3)),
  );
}

// One listener for all, since one for each picker would keep every past page in memory.
addEventListener("pointerdown", ({ target }) => {
  for (const menu of document.querySelectorAll("column-picker details[open]")) {
    menu.open = menu.contains(target);
  }
});

customElements.define("column-picker", ColumnPicker);
