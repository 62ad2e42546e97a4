// <column-rules>: pairs of a column and a value, which is one of data-choices or else any text.

import { h, onClick, update } from "../dom.js";

let nextList = 0;

class ColumnRules extends HTMLElement {
  #columns = [];
  #add = h("button", { type: "button", class: "link" }, this.dataset.add);

  connectedCallback() {
    if (this.firstChild) return;
    this.append(this.#add);
    this.#add.addEventListener("click", () => this.#addRule());
    onClick(this, ".remove", (button) => {
      button.closest(".rule").remove();
      this.#add.focus();
      this.dispatchEvent(new Event("input", { bubbles: true }));
    });
  }

  get value() {
    return this.#pairs().filter((pair) => pair.every(Boolean));
  }

  get isComplete() {
    return this.#pairs().every((pair) => pair.every(Boolean));
  }

  clear() {
    this.replaceChildren(this.#add);
  }

  offer(columns) {
    this.#columns = columns;
    for (const select of this.querySelectorAll(".rule > :first-child")) {
      const chosen = select.value;
      update(select, this.#columnOptions());
      select.value = chosen;
      if (select.selectedIndex < 0) select.parentElement.remove();
    }
  }

  #pairs() {
    const valuesIn = (rule) =>
      [...rule.querySelectorAll("select, input")].map(({ value }) => value.trim());
    return [...this.querySelectorAll(".rule")].map(valuesIn);
  }

  #columnOptions() {
    return [h("option", { value: "" }, "Column"), ...this.#columns.map(({ name }) => option(name))];
  }

  #addRule() {
    const column = h("select", { "aria-label": "Column" }, this.#columnOptions());
    const samples = h("datalist", { id: `samples-${nextList++}` });
    const choices = this.dataset.choices?.split(" ");
    const value = choices
      ? h("select", { "aria-label": "Value to take" }, choices.map(option))
      : h("input", { "aria-label": "Value", list: samples.id, autocomplete: "off" });
    column.addEventListener("change", () => {
      update(samples, this.#columns.find(({ name }) => name === column.value)?.samples.map(option));
    });
    const remove = h(
      "button",
      { type: "button", class: "remove quiet", "aria-label": "Remove this rule" },
      "×",
    );
    this.#add.before(
      h("div", { class: "rule" }, column, choices ? "take" : "is", value, remove, samples),
    );
    column.focus();
  }
}

const option = (text) => h("option", { value: text }, text);

customElements.define("column-rules", ColumnRules);
