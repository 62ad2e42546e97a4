// Finding columns by part of a name or by a range, and saying briefly which were chosen.

const RANGE = /^(.+?)(?:\s+to\s+|\s*(?:\.\.+|…|–|:)\s*|\s+-\s+|(?<=\d)-(?=\d))(.+)$/;
const NUMBER = /\d+(?:\.\d+)?/;
const SHORTEST_RUN = 6;

const folded = (text) => text.trim().toLowerCase();

/** Return the columns that a query means: a range, or else names that start with it, or hold it. */
export function matching(columns, query) {
  const wanted = folded(query);
  const holding = columns.filter(({ name }) => folded(name).includes(wanted));
  if (!holding.length) return inRange(columns, wanted);
  const starting = new Set(startingWith(holding, wanted));
  return [...starting, ...holding.filter((column) => !starting.has(column))];
}

export const startingWith = (columns, query) =>
  columns.filter(({ name }) => folded(name).startsWith(folded(query)));

/** Two numbers take the names whose own number lies between. Two names take what stands between. */
function inRange(columns, query) {
  const ends = query.match(RANGE)?.slice(1) ?? [];
  if (ends.length && ends.every((end) => Number.isFinite(Number(end)))) {
    const [low, high] = ends.map(Number).sort((a, b) => a - b);
    const numberIn = (name) => Number(name.match(NUMBER)?.[0]);
    return columns.filter(({ name }) => low <= numberIn(name) && numberIn(name) <= high);
  }
  const [from, to] = ends.map((end) => columns.findIndex(({ name }) => folded(name) === end));
  return from >= 0 && to >= 0 ? between(columns, from, to) : [];
}

/** Both ends count, and the order runs from the first to the second. */
export const between = (items, from, to) =>
  from <= to ? items.slice(from, to + 1) : items.slice(to, from + 1).reverse();

/** Split names into lists: each a long run of the table's neighbouring columns, or one name. */
export function inRuns(names, columns) {
  const positions = new Map(columns.map(({ name }, at) => [name, at]));
  const runs = [];
  names.forEach((name, at) => {
    const follows = Math.abs(positions.get(name) - positions.get(names[at - 1])) === 1;
    if (follows) runs.at(-1).push(name);
    else runs.push([name]);
  });
  return runs.flatMap((run) => (run.length >= SHORTEST_RUN ? [run] : run.map((name) => [name])));
}
