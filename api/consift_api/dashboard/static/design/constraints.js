// The Design form's rows for columns and totals. A table may have thousands of columns, so only
// the model's leading ones, and those that the user picks, get a row.

import { fromTemplate, h, onClick } from "../dom.js";
import { asColumn } from "../form/column-picker.js";

const MOST_AT_FIRST = 15;

const short = (number) => String(Number(number.toPrecision(6)));

export class Constraints {
  #form;
  #columns;
  #others;
  #rows = new Map();
  #totalsMade = 0;

  constructor(form, { others = [], totals = [] } = {}) {
    this.#form = form;
    this.#columns = new Map(
      JSON.parse(form.dataset.columns).map((column) => [column.name, column]),
    );
    const all = [...this.#columns.values()];
    const used = all.filter((column) => column.used);
    const leading = (used.length ? used : all).slice(0, MOST_AT_FIRST);
    form.querySelector("#columns").append(...leading.map(columnRow), h("div", { id: "picked" }));

    const rest = all.slice(leading.length);
    this.#others = form.querySelector("#other-columns");
    this.#others.closest(".field").hidden = !rest.length;
    this.#others.offer(rest.map(({ name }) => asColumn(name)));
    this.#others.value = others;
    this.#others.addEventListener("input", () => this.#showPicked());
    this.#showPicked();

    totals.forEach((total) => this.#addTotal(total));
    onClick(form, "#add-total", () => this.#addTotal().querySelector("summary").click());
    onClick(form, ".total > .remove", (button) => {
      button.parentElement.remove();
      form.querySelector("#add-total").focus();
      form.dispatchEvent(new Event("input"));
    });
  }

  /** What the constructor needs to build the same rows. */
  get state() {
    const totals = [...this.#form.querySelectorAll(".total")].map((total) => ({
      columns: total.querySelector("column-picker").value,
      texts: [...total.querySelectorAll(".ends input")].map(({ value }) => value),
    }));
    return { others: this.#others.value, totals };
  }

  #showPicked() {
    const rowOf = (name) =>
      this.#rows.get(name) ?? this.#rows.set(name, columnRow(this.#columns.get(name))).get(name);
    this.#form.querySelector("#picked").replaceChildren(...this.#others.value.map(rowOf));
  }

  #addTotal({ columns = [], texts = [] } = {}) {
    const total = fromTemplate("total").firstElementChild;
    const id = `parts-${this.#totalsMade++}`;
    const picker = h("column-picker", { id, "data-as": "columns", "data-empty": "Pick the parts" });
    total.firstElementChild.append(h("label", { id: `${id}-label` }, "Parts"), picker);
    this.#form.querySelector("#totals").append(total);
    const numeric = [...this.#columns.values()].filter(({ kind }) => kind !== "category");
    picker.offer(numeric.map(({ name }) => asColumn(name)));
    picker.value = columns;
    total.querySelectorAll(".ends input").forEach((input, at) => (input.value = texts[at] ?? ""));
    return total;
  }
}

function columnRow({ name, kind, low, high, categories }) {
  const end = (label, placeholder) =>
    h("input", {
      name: `${label} ${name}`,
      "aria-label": label,
      placeholder,
      inputmode: "decimal",
      autocomplete: "off",
    });
  const allowed = (value) =>
    h(
      "label",
      { class: "check" },
      h("input", { type: "checkbox", name: JSON.stringify([name, value]), value: value ?? "" }),
      value ?? "blank",
    );
  const choices = kind === "flag" ? ["0", "1"] : categories;
  return h(
    "fieldset",
    { class: "field limit", "data-field": `column ${name}`, "data-name": name, "data-kind": kind },
    h("legend", {}, name),
    choices
      ? h("div", { class: "choices" }, choices.map(allowed))
      : h(
          "div",
          { class: "ends" },
          end("From", short(low)),
          end("To", short(high)),
          end("Fixed at"),
        ),
  );
}
