// The Design form as a request, and the server's objections back at their fields.

import { Problem } from "../api.js";
import { readReference } from "../form/entries.js";
import { readNumber, showError } from "../form/fields.js";

const numberIn = (text, field) => (text.trim() ? readNumber(text, field) : null);
const numbersIn = (row) =>
  [...row.querySelectorAll(".ends input")].map(({ value }) => numberIn(value, row.dataset.field));
const tickedIn = (row) => [...row.querySelectorAll("input:checked")].map(({ value }) => value);
const isGiven = (number) => number !== null;

/** `mode` is designs, design-space or next-runs. */
export function readDesignRequest(form, constraints, mode) {
  const typed = (id) => numberIn(form.querySelector(`#${id}`).value, id) ?? undefined;
  const goals = [...form.querySelectorAll("[data-target]")].flatMap(readGoal);
  const limits = [...form.querySelectorAll("[data-kind]")].flatMap(readLimits);
  const under = (wanted) =>
    Object.fromEntries(limits.filter(([key]) => key === wanted).map((limit) => limit.slice(1)));
  return {
    reference: readReference(form),
    goals: Object.fromEntries(goals),
    bounds: under("bounds"),
    fixed: under("fixed"),
    total: constraints.state.totals.flatMap(readTotal),
    ties: form.querySelector("[name=ties]").checked,
    ...(mode === "design-space"
      ? { chance: readChance(typed("chance")) }
      : { count: typed(mode === "designs" ? "count" : "runs") }),
  };
}

function readChance(percent) {
  if (percent < 1 || percent > 99.5) throw new Problem("Give a percent from 1 to 99.5.", "chance");
  return percent && percent / 100;
}

function readGoal(row) {
  const [aim, ends, classes] = [row.querySelector("select")?.value, numbersIn(row), tickedIn(row)];
  if (aim && ends.some(isGiven)) {
    throw new Problem("Choose “Within” to use these limits, or clear them.", row.dataset.field);
  }
  const goal = aim || (ends.some(isGiven) && ends) || (classes.length && classes);
  return goal ? [[row.dataset.target, goal]] : [];
}

function readLimits(row) {
  const { name, kind } = row.dataset;
  const ticked = tickedIn(row).map((value) => value || null);
  if (kind === "flag") return ticked.length === 1 ? [["fixed", name, Number(ticked[0])]] : [];
  if (kind === "category") return ticked.length ? [["bounds", name, ticked]] : [];
  const [from, to, fixed] = numbersIn(row);
  return [
    [from, to].some(isGiven) && ["bounds", name, [from, to]],
    isGiven(fixed) && ["fixed", name, fixed],
  ].filter(Boolean);
}

function readTotal({ columns, texts }) {
  const [sum, upTo, atMost] = texts.map((text) => numberIn(text, "total"));
  if (columns.length) return [{ columns, sum: isGiven(upTo) ? [sum, upTo] : sum, at_most: atMost }];
  if ([sum, upTo, atMost].some(isGiven)) throw new Problem("Pick the total's parts.", "total");
  return [];
}

/** A contradiction has several parties. Each is marked, and the message stands at the first. */
export function showDesignError(form, { message, field }) {
  const isNamed = (name) => message.includes(`'${name}'`) || message.includes(`"${name}"`);
  const named = [...form.querySelectorAll(".limit")].filter(({ dataset }) =>
    isNamed(dataset.name ?? dataset.target),
  );
  if (field === "goals") form.querySelector("[data-field=goals] details").open = true;
  const isOfRow = ["goals", "bounds", "fixed"].includes(field) && named.length;
  showError(
    form,
    {
      message: message.replace(/^(goals|bounds|fixed|total|design\S*): (.)/, (_, key, first) =>
        first.toUpperCase(),
      ),
      field: isOfRow ? named[0].dataset.field : field === "fixed" ? "bounds" : field,
    },
    true,
  );
  named.forEach((row) => (row.ariaInvalid = "true"));
}
