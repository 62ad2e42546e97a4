// <column-picker>: chooses columns by name, in the order picked, out of thousands if need be.

import { h, onClick, update } from "../dom.js";
import { count, samplesOf } from "../parts.js";

const MOST_LISTED = 200;
const MOST_CHIPS = 12;

export function matching(columns, query) {
  const wanted = query.trim().toLowerCase();
  return columns.filter(({ name }) => name.toLowerCase().includes(wanted));
}

class ColumnPicker extends HTMLElement {
  #columns = [];
  #chosen = new Set();
  #single = "single" in this.dataset;
  #summary = h("summary", {
    class: "chips",
    id: `${this.id}-value`,
    "aria-labelledby": `${this.id}-label ${this.id}-value`,
  });
  #search = h("input", {
    type: "search",
    placeholder: "Type to find a column",
    "aria-label": "Find a column",
  });
  #list = h("div", { class: "options", tabindex: -1 });
  #footer = h("div", { class: "actions" });
  #details = h(
    "details",
    {},
    this.#summary,
    h("div", { class: "menu", tabindex: -1 }, this.#search, this.#list, this.#footer),
  );

  connectedCallback() {
    if (this.firstChild) return;
    this.append(this.#details);
    // Not on `toggle`, which comes late enough to swallow a quick typist's first letters.
    this.#summary.addEventListener("click", (event) => {
      event.preventDefault();
      this.#details.open = !this.#details.open;
      this.#search.value = "";
      this.#render();
      if (this.#details.open) this.#search.focus();
    });
    this.#details.addEventListener("input", (event) => {
      event.stopPropagation();
      if (event.target === this.#search) this.#render();
      else this.#toggle(event.target.value);
    });
    onClick(this, "[data-all]", () =>
      this.#choose([...this.#chosen, ...this.#found().map(({ name }) => name)]),
    );
    onClick(this, "[data-none]", () => this.#choose([]));
    onClick(this, "[data-done]", () => this.#close());
    this.addEventListener("keydown", (event) => this.#onKey(event));
    this.addEventListener("focusout", ({ relatedTarget: next }) => {
      if (next && !this.contains(next)) this.#details.open = false;
    });
    addEventListener("pointerdown", ({ target }) => (this.#details.open &&= this.contains(target)));
  }

  get value() {
    return [...this.#chosen];
  }

  set value(names) {
    this.#chosen = new Set(names);
    this.#render();
  }

  clear() {
    this.value = [];
  }

  offer(columns) {
    const known = new Set(columns.map(({ name }) => name));
    this.#columns = columns;
    this.value = this.value.filter((name) => known.has(name));
  }

  #found() {
    return matching(this.#columns, this.#search.value);
  }

  #choose(names) {
    this.value = names;
    this.dispatchEvent(new Event("input", { bubbles: true }));
  }

  #toggle(name) {
    const others = this.#single ? [] : this.value.filter((other) => other !== name);
    this.#choose(this.#chosen.has(name) ? others : [...others, name]);
    if (this.#single) this.#close();
  }

  #close() {
    this.#details.open = false;
    this.#summary.focus();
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
    const [found, typed] = [this.#found(), this.#search.value.trim().toLowerCase()];
    if (!typed) return this.#close();
    if (found.length)
      this.#toggle((found.find(({ name }) => name.toLowerCase() === typed) ?? found[0]).name);
    this.#search.select();
  }

  #render() {
    const chips = this.value.slice(0, MOST_CHIPS).map((name) => h("span", {}, name));
    if (this.#chosen.size > MOST_CHIPS)
      chips.push(h("span", {}, `and ${count(this.#chosen.size - MOST_CHIPS)} more`));
    update(this.#summary, chips.length ? chips : this.dataset.empty);
    const found = this.#details.open ? this.#found() : [];
    // The arrow keys reach the options, so Tab need not visit each of them.
    const option = ({ name, ...column }) =>
      h(
        "label",
        { class: "check", "data-key": name },
        h("input", { type: "checkbox", value: name, tabindex: -1, "aria-label": name }),
        h("span", {}, name),
        h("small", {}, samplesOf(column, 3)),
      );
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
    const button = (action, text) =>
      h(
        "button",
        { type: "button", class: "link", [`data-${action}`]: true, "data-key": action },
        text,
      );
    const offersAll = !this.#single && this.#search.value && found.length > 1;
    update(
      this.#footer,
      button("done", "Done"),
      button("none", "Clear"),
      offersAll && button("all", `Pick all ${count(found.length)}`),
    );
  }
}

customElements.define("column-picker", ColumnPicker);
