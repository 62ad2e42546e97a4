// How the server read a table, and what the form's settings make of it.

import { h, onClick, update } from "../dom.js";
import {
  badge,
  count,
  counted,
  names,
  notice,
  numberCell,
  samplesOf,
  table,
  tile,
} from "../parts.js";
import { inFormWords } from "./advice.js";
import { matching } from "./column-search.js";

const MOST_COLUMNS = 200;
const TONES = {
  target: "good",
  kept: "good",
  group: "accent",
  "curve id": "accent",
  block: "accent",
  time: "accent",
  order: "accent",
  dropped: "caution",
  copy: "caution",
};

export class Preview {
  #card;
  #read = null;

  /** `accept` is given the spec keys of a suggestion that the user takes. */
  constructor(card, accept) {
    this.#card = card;
    card.querySelector("input").addEventListener("input", () => this.#showColumns());
    onClick(card, "[data-change]", ({ dataset }) => accept(JSON.parse(dataset.change)));
  }

  get isBehind() {
    return !this.#read || "state" in this.#card.dataset;
  }

  /** Say that what is shown is "updating", or has fallen "behind" the form. */
  outdate(state) {
    if (this.#read) this.#card.dataset.state = state;
    else if (state === "behind") this.showMessage("The table could not be read.");
  }

  showMessage(text) {
    this.#read = null;
    delete this.#card.dataset.state;
    update(this.#card.querySelector("#reading"), h("p", { class: "empty" }, text));
    this.#card.querySelector("#columns").hidden = true;
  }

  show(read) {
    this.#read = read;
    delete this.#card.dataset.state;
    const reworded = (text) => inFormWords(text);
    update(
      this.#card.querySelector("#reading"),
      summary(read),
      h(
        "p",
        { class: "note" },
        [...read.notes.map(reworded), timesNote(read), foldsNote(read)].join(" "),
      ),
      read.warnings.map(reworded).map(notice),
      read.suggestions?.map(suggestion),
    );
    this.#card.querySelector("#columns").hidden = false;
    this.#showColumns();
  }

  #showColumns() {
    const { columns, dropped, copies, first_rows } = this.#read;
    const found = matching(columns, this.#card.querySelector("input").value);
    const reasons = new Map([
      ...dropped.map(({ name, reason }) => [name, inFormWords(reason)]),
      ...copies.flatMap(({ name, same_as }) =>
        same_as.map((copy) => [copy, `The same as ${name}.`]),
      ),
    ]);
    const listed = found.toSorted((a, b) => prominence(b) - prominence(a)).slice(0, MOST_COLUMNS);
    const rest = found.length - listed.length;
    update(
      this.#card.querySelector("#column-list"),
      table(
        "Columns",
        ["Column", "Role", "Type", ["Blanks"], "Values"],
        listed.map((column) => row(column, reasons.get(column.name))),
      ),
      rest > 0 &&
        h("p", { class: "note" }, `And ${counted(rest, "more column")}. Type a name to find one.`),
    );
    const shown = found.slice(0, MOST_COLUMNS);
    const rows = first_rows.map((cells) =>
      h(
        "tr",
        {},
        shown.map(({ position }) => h("td", {}, cells[position])),
      ),
    );
    update(
      this.#card.querySelector("#first-rows"),
      table(
        "The first rows",
        shown.map(({ name }) => name),
        rows,
      ),
    );
  }
}

/** What the user chose comes first, then what Consift set aside, then the plain features. */
const prominence = ({ role }) => ({ target: 3, dropped: 1, copy: 0.5, feature: 0 })[role] ?? 2;

function summary({ rows, columns, data, groups }) {
  const ready = data?.targets.length > 0;
  const sizes =
    ready &&
    (groups.smallest === groups.largest
      ? counted(groups.largest, "row")
      : `${groups.smallest} to ${counted(groups.largest, "row")}`);
  return h(
    "dl",
    { class: "tiles" },
    tile(
      "Rows",
      count(ready ? data.rows : rows),
      ready && data.rows !== rows ? `from ${count(rows)} in the file` : "in the file",
    ),
    ready
      ? [
          tile("Features", count(data.features), `of ${counted(columns.length, "column")}`),
          tile(
            "Targets",
            count(data.targets.length),
            data.classes.length ? `classes: ${names(data.classes.flat())}` : names(data.targets, 2),
            true,
          ),
          tile("Groups", count(groups.count), `of ${sizes}`),
        ]
      : tile("Columns", count(columns.length), "in the file"),
  );
}

function suggestion({ text, spec }) {
  const button = h("button", { "data-change": JSON.stringify(spec) }, "Do that");
  return h("p", { class: "notice accent suggestion" }, h("span", {}, inFormWords(text)), button);
}

function timesNote({ data }) {
  return data?.times ? `The curves' times are ${names(data.times, 12)}.` : "";
}

function foldsNote({ data, folds }) {
  return data?.targets.length && folds.length
    ? `The honest estimate has ${folds.length} folds, of ${names(folds, 10)} rows.`
    : "";
}

function row(column, reason) {
  const { name, role, type, blanks } = column;
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, name),
    h("td", {}, badge(role, TONES[role])),
    h("td", {}, type),
    numberCell(blanks ? count(blanks) : ""),
    h("td", { class: reason ? "note" : "note samples" }, reason ?? samplesOf(column, 4)),
  );
}
