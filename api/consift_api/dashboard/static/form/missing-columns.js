// Choices that name a column which the table lacks, as after a column is renamed in a mended file.

import { h, onClick } from "../dom.js";
import { count, counted } from "../parts.js";
import { applies, controlsOf } from "./controls.js";
import { fieldOf } from "./fields.js";

const MOST_LISTED = 8;

export class MissingColumns {
  #form;
  #element;
  #columns = [];
  #shown;

  constructor(form) {
    [this.#form, this.#element] = [form, form.querySelector("#missing")];
    // Before the form hears of it, so that it reads the choices as they now are.
    this.#element.addEventListener("input", ({ target }) => {
      this.#replace(target.closest("li").dataset.key, target.value[0]);
    });
    onClick(this.#element, ".forget", (button) => {
      const row = button.closest("li");
      (row ? [row.dataset.key] : [...this.#uses().keys()]).forEach((name) => this.#replace(name));
      form.dispatchEvent(new Event("input"));
    });
  }

  get names() {
    return [...this.#uses().keys()];
  }

  offer(columns) {
    this.#columns = columns;
    this.#controls().forEach((control) => control.offer(columns));
    this.show();
  }

  show() {
    const uses = [...this.#uses()];
    // A list that is open stays so while the table is read again.
    const shown = JSON.stringify([uses, this.#columns.map(({ name }) => name)]);
    if (shown === this.#shown) return;
    this.#shown = shown;
    if (!uses.length) return this.#element.replaceChildren();
    const taken = new Set(this.#controls().flatMap(({ named }) => named));
    const free = this.#columns.filter(({ name }) => !taken.has(name));
    const rest = uses.length - MOST_LISTED;
    const notice = h(
      "div",
      { class: "notice error", role: "alert" },
      h("p", {}, `This table lacks ${counted(uses.length, "column")} that you chose.`),
      h(
        "ul",
        {},
        uses.slice(0, MOST_LISTED).map((use) => row(...use, free)),
      ),
      rest > 0 && h("p", {}, `And ${count(rest)} more.`),
      uses.length > 1 && h("button", { type: "button", class: "link forget" }, "Forget them all"),
    );
    this.#element.replaceChildren(notice);
  }

  #controls() {
    return controlsOf(this.#form).filter((control) => control.offer);
  }

  /** Return the labels of the fields that use each missing column. */
  #uses() {
    const [known, uses] = [new Set(this.#columns.map(({ name }) => name)), new Map()];
    for (const control of known.size ? this.#controls().filter(applies) : []) {
      const { label } = fieldOf(this.#form, control.id).dataset;
      for (const name of new Set(control.named)) {
        if (!known.has(name)) uses.set(name, [...(uses.get(name) ?? []), label]);
      }
    }
    return uses;
  }

  #replace(name, other) {
    this.#controls().forEach((control) => control.replaceColumn(name, other));
  }
}

function row(name, labels, free) {
  // A plain list would take the first column that starts with the first letter typed.
  const about = { "data-as": "column", "data-empty": "It is now called…" };
  const picker = h("column-picker", { ...about, "data-label": `Use in place of ${name}` });
  picker.offer(free);
  return h(
    "li",
    { "data-key": name },
    h("span", {}, h("strong", {}, name), ` in ${labels.join(" and ")}`),
    picker,
    h(
      "button",
      { type: "button", class: "link forget", "aria-label": `Forget ${name}` },
      "Forget it",
    ),
  );
}
