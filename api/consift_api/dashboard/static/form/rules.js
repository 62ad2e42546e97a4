// Lists of rules: <row-conditions>, <column-choices>, <cell-readings> and <plan-factors>.
// `value` is the rules as typed, finished or not, and `spec` what the finished ones mean.

import { Problem } from "../api.js";
import { h, onClick, update } from "../dom.js";
import { readNumber } from "./fields.js";

let nextList = 0;
const option = (value, text = value) => h("option", { value }, text);
const select = (label, options) =>
  h(
    "select",
    { "aria-label": label },
    Object.entries(options).map((pair) => option(...pair)),
  );
const input = (label, more) => h("input", { "aria-label": label, autocomplete: "off", ...more });
const controlsIn = (rule) => [...rule.querySelectorAll("select, input")];

class Rules extends HTMLElement {
  #add = h("button", { type: "button", class: "link" }, this.dataset.add);

  connectedCallback() {
    if (this.contains(this.#add)) return;
    this.append(this.#add);
    this.#add.addEventListener("click", () => controlsIn(this.#addRule([]))[0].focus());
    this.addEventListener(
      "input",
      ({ target }) => target === this || this.adapt(target.parentNode),
    );
    onClick(this, ".remove", (button) => {
      button.closest(".rule").remove();
      this.#add.focus();
      this.dispatchEvent(new Event("input", { bubbles: true }));
    });
  }

  get value() {
    const typed = (rule) => controlsIn(rule).map(({ value }) => value);
    return [...this.querySelectorAll(".rule")].map(typed);
  }

  set value(rules) {
    this.querySelectorAll(".rule").forEach((rule) => rule.remove());
    rules.forEach((rule) => this.#addRule(rule));
  }

  get finished() {
    return this.value.filter((rule) => this.isFinished(rule));
  }

  get isComplete() {
    return this.finished.length === this.value.length;
  }

  isFinished([subject]) {
    return Boolean(subject.trim());
  }

  /** Bring one rule's controls in line with what has been chosen in it. */
  adapt() {}

  #addRule(values) {
    const attributes = { type: "button", class: "remove quiet", "aria-label": "Remove this rule" };
    const rule = h("div", { class: "rule" }, this.controls(values), h("button", attributes, "×"));
    controlsIn(rule).forEach((control, at) => at in values && (control.value = values[at]));
    this.insertBefore(rule, this.contains(this.#add) ? this.#add : null);
    this.adapt(rule);
    return rule;
  }
}

/** Each rule starts with a column. One that the table lacks stays, and is marked. */
class ColumnRules extends Rules {
  columns = [];

  get named() {
    return this.value.map(([column]) => column).filter(Boolean);
  }

  offer(columns) {
    this.columns = columns;
    for (const choice of this.querySelectorAll(".rule > :first-child")) {
      const chosen = choice.value;
      update(choice, this.#options(chosen));
      choice.value = chosen;
    }
  }

  /** With no `other`, drop the rules about `name`. */
  replaceColumn(name, other) {
    this.value = this.value
      .filter(([column]) => other || column !== name)
      .map(([column, ...rest]) => [column === name ? other : column, ...rest]);
  }

  columnChoice(chosen) {
    return h("select", { "aria-label": "Column" }, this.#options(chosen));
  }

  #options(chosen) {
    const names = this.columns.map(({ name }) => name);
    const lacking =
      chosen && !names.includes(chosen) ? [option(chosen, `${chosen} (missing)`)] : [];
    return [option("", "Column"), ...lacking, ...names.map((name) => option(name))];
  }
}

const TESTS = {
  is: "is",
  not: "is not",
  at_least: "is at least",
  at_most: "is at most",
  above: "is above",
  below: "is below",
  "is blank": "is blank",
  "not blank": "is not blank",
};
const IS_LOWER = { at_least: true, above: true, at_most: false, below: false };
const DATE = /\d[-/.]\d+[-/.]\d/;
const takesValue = (test) => !test.endsWith(" blank");

class RowConditions extends ColumnRules {
  controls([column]) {
    const samples = h("datalist", { id: `samples-${nextList++}` });
    const value = input("Value", { list: samples.id });
    return [this.columnChoice(column), select("Condition", TESTS), value, samples];
  }

  adapt(rule) {
    const [column, test, value] = controlsIn(rule);
    const samples = this.columns.find(({ name }) => name === column.value)?.samples ?? [];
    update(
      rule.querySelector("datalist"),
      samples.map((sample) => option(sample)),
    );
    value.hidden = !takesValue(test.value);
  }

  isFinished([column, test, value]) {
    return Boolean(column && (value.trim() || !takesValue(test)));
  }

  get spec() {
    const byColumn = Map.groupBy(this.finished, ([column]) => column);
    return Object.fromEntries([...byColumn].map(([name, rules]) => [name, this.#tests(rules)]));
  }

  set spec(where) {
    const rulesOf = (column, test, cells) =>
      [cells]
        .flat()
        .filter((cell) => cell !== null)
        .map((cell) => [column, cell === "" ? `${test} blank` : test, String(cell)]);
    this.value = Object.entries(where).flatMap(([column, wanted]) =>
      Object.entries(wanted?.constructor === Object ? wanted : { is: wanted }).flatMap((test) =>
        rulesOf(column, ...test),
      ),
    );
  }

  #tests(rules) {
    const tests = {};
    for (const [, test, typed] of rules) {
      if (test in IS_LOWER) {
        const limit = DATE.test(typed) ? typed.trim() : readNumber(typed, this.id);
        if (!(test in tests) || limit > tests[test] === IS_LOWER[test]) tests[test] = limit;
      } else (tests[test.split(" ")[0]] ??= []).push(takesValue(test) ? typed.trim() : "");
    }
    return Object.keys(tests).join() === "is" ? tests.is : tests;
  }
}

/** Each rule gives a column one of the `data-choices`. */
class ColumnChoices extends ColumnRules {
  controls([column]) {
    return [this.columnChoice(column), select("What to take", JSON.parse(this.dataset.choices))];
  }

  get spec() {
    return Object.fromEntries(this.finished);
  }

  set spec(choices) {
    this.value = Object.entries(choices);
  }
}

class CellReadings extends Rules {
  controls() {
    const meaning = input("Number to read it as", { placeholder: "blank", inputmode: "decimal" });
    return [input("Text of the cell", { placeholder: "BLQ" }), h("span", {}, "means"), meaning];
  }

  get spec() {
    const meaning = (typed) => (typed.trim() ? readNumber(typed, this.id) : null);
    return Object.fromEntries(this.finished.map(([text, typed]) => [text.trim(), meaning(typed)]));
  }

  set spec(readings) {
    this.value = Object.entries(readings).map(([text, number]) => [text, String(number ?? "")]);
  }
}

const KINDS = { range: "A range", part: "Mixture part", levels: "Levels" };

class PlanFactors extends Rules {
  controls() {
    const end = (label) => input(label, { placeholder: label, inputmode: "decimal" });
    const levels = input("Levels", { placeholder: "Such as lactose; starch" });
    return [
      input("Name", { placeholder: "Name" }),
      select("Kind", KINDS),
      end("From"),
      end("To"),
      levels,
    ];
  }

  adapt(rule) {
    const [, kind, from, to, levels] = controlsIn(rule);
    from.hidden = to.hidden = kind.value === "levels";
    levels.hidden = !from.hidden;
  }

  get spec() {
    const bounds = ([name, kind, from, to, levels]) => {
      const texts = kind === "levels" ? levels.split(/;|, /) : [from, to];
      const given = texts.map((text) => text.trim()).filter(Boolean);
      if (given.length < 2) throw new Problem(`Give “${name}” at least two values.`, this.id);
      const areNames = kind === "levels" && given.some((text) => isNaN(text.replace(",", ".")));
      return [name.trim(), areNames ? given : given.map((text) => readNumber(text, this.id))];
    };
    const factors = Object.fromEntries(this.finished.map(bounds));
    if (Object.keys(factors).length < Math.max(this.finished.length, 1))
      throw new Problem("Give each factor a name of its own.", this.id);
    return factors;
  }
}

customElements.define("plan-factors", PlanFactors);
customElements.define("row-conditions", RowConditions);
customElements.define("column-choices", ColumnChoices);
customElements.define("cell-readings", CellReadings);
