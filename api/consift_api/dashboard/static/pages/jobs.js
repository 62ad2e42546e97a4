// The list of jobs. Its address holds the search, so that Back and a reload keep it.

import { json } from "../api.js";
import { whileBusy } from "../banner.js";
import { fromTemplate, h, onClick, update } from "../dom.js";
import { inFormWords } from "../form/advice.js";
import {
  againLink,
  endButton,
  endJob,
  jobName,
  progressBar,
  progressText,
  question,
  statusBadge,
  waitingNotice,
} from "../job-parts.js";
import { count, counted, moment } from "../parts.js";
import { poll } from "../poll.js";

const PAGE_SIZE = 25;
const METRIC_NAMES = JSON.parse(document.body.dataset.metricNames);

// The names of the jobs to compare, by id. They stay ticked through a search or another page.
const ticked = new Map();

export async function showJobs(page, signal, address = "") {
  page.append(fromTemplate("jobs-page"));
  const [card, filters] = [page.querySelector("#jobs"), page.querySelector("form")];
  let query = new URLSearchParams(address);
  for (const control of filters.elements) control.value = query.get(control.name) ?? "";

  async function refresh() {
    const asked = query;
    const jobs = await json(`v1/jobs?limit=${PAGE_SIZE}&${asked}`, { signal });
    const unfinished = jobs.items.some((job) => !job.finished_at);
    const cluster = unfinished ? await json("v1/cluster", { signal }) : {};
    await untickDeleted(jobs.items, signal);
    if (asked !== query) return;
    if (jobs.offset && !jobs.items.length) {
      query.set("offset", Math.max(jobs.offset - PAGE_SIZE, 0)); // its last job has gone
      return location.replace(`#/jobs?${query}`);
    }
    const isEmpty = !jobs.total && !query.size;
    filters.hidden = isEmpty;
    if (isEmpty) return update(card, welcome());
    update(
      card,
      h("div", {}, waitingNotice(cluster.waiting, cluster.waiting_since)),
      h("ul", { class: "jobs" }, jobs.items.map(row)),
      !jobs.items.length && h("p", { class: "empty" }, "No job matches."),
      pager(jobs, query),
    );
    showTicked(page);
  }

  filters.addEventListener("submit", (event) => event.preventDefault());
  filters.addEventListener("input", () => {
    query = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));
    history.replaceState(null, "", `#/jobs?${query}`);
    refresh().catch(() => {}); // the poll reports a fault
  });
  card.addEventListener("change", ({ target: { value, checked, dataset } }) => {
    if (checked) ticked.set(value, dataset.name);
    else ticked.delete(value);
    if (ticked.size > 2) ticked.delete([...ticked.keys()][0]);
    showTicked(page);
  });
  onClick(page, "#untick", () => {
    ticked.clear();
    showTicked(page);
  });
  onClick(card, "[data-end]", (button) =>
    whileBusy(button, async () => {
      if (await endJob(button)) ticked.delete(button.dataset.id);
      await refresh();
    }),
  );
  await poll(page, signal, refresh);
}

/** Another tab, or another user, may have deleted a ticked job that this page does not list. */
async function untickDeleted(listed, signal) {
  for (const id of ticked.keys()) {
    if (listed.some((job) => job.id === id)) continue;
    const untick = (error) => error.status === 404 && ticked.delete(id);
    await json(`v1/jobs/${id}?partial=false`, { signal }).catch(untick);
  }
}

function showTicked(page) {
  page.querySelectorAll(".jobs input").forEach((box) => (box.checked = ticked.has(box.value)));
  const [first, second] = ticked.keys();
  const said = [...ticked.values()].join(" and ") + (second ? "" : ". Tick another to compare.");
  const compare = h(
    "a",
    { class: "button primary", href: `#/jobs/${first}/beside/${second}` },
    "Compare side by side",
  );
  const untick = h("button", { id: "untick", class: "quiet" }, "Clear");
  update(page.querySelector("#ticked"), first && [h("p", {}, said), untick, second && compare]);
}

function row(job) {
  const name = jobName(job);
  const box = { type: "checkbox", value: job.id, "data-name": name };
  return h(
    "li",
    { "data-key": job.id },
    h("input", { ...box, "aria-label": `Compare ${name}`, title: "Tick two jobs to compare them" }),
    h(
      "div",
      { class: "what" },
      h("a", { href: `#/jobs/${job.id}` }, name),
      h("p", { class: "note" }, job.label && `${job.name} · `, question(job)),
    ),
    h(
      "div",
      { class: job.finished_at ? "when" : "when live" },
      statusBadge(job),
      h("p", { class: "note" }, moment(job.created_at)),
    ),
    h("div", { class: job.finished_at ? "outcome" : "outcome live" }, outcome(job)),
    h("div", { class: "actions" }, againLink(job), endButton(job)),
  );
}

function outcome(job) {
  const { status, score, n_selected, error } = job;
  if (status !== "succeeded") {
    const text = error ? inFormWords(error) : progressText(job);
    const said = h("p", { class: error ? "note error" : "note", title: job.waiting }, text);
    return [!job.finished_at && progressBar(job), said];
  }
  const selected = n_selected === null ? "" : `${counted(n_selected, "feature")} · `;
  const figure = score && `${METRIC_NAMES[score.metric] ?? score.metric} ${rounded(score.value)}`;
  return [
    figure ? h("strong", { title: "On held-out rows" }, figure) : "No estimate",
    h("p", { class: "note" }, selected, progressText(job)),
  ];
}

const rounded = (value) => (Math.abs(value) >= 99.95 ? count(value) : value.toPrecision(3));

function pager({ total, offset, items, next }, query) {
  if (!offset && !next) return null;
  const link = (text, to) => {
    const there = new URLSearchParams({ ...Object.fromEntries(query), offset: Math.max(to, 0) });
    return h("a", { class: "button", href: `#/jobs?${there}` }, text);
  };
  return h(
    "nav",
    { class: "actions pager", "aria-label": "More jobs" },
    h("span", { class: "note" }, `${offset + 1} to ${offset + items.length} of ${count(total)}`),
    offset > 0 && link("Newer", offset - PAGE_SIZE),
    next && link("Older", offset + PAGE_SIZE),
  );
}

function welcome() {
  return h(
    "div",
    { class: "empty", "data-key": "empty" },
    h("h2", {}, "No jobs yet"),
    h(
      "p",
      {},
      "Bring a spreadsheet of experiments. Consift finds the few columns that matter, and how well they predict.",
    ),
    h("a", { href: "#/new" }, "Start with a table"),
    ", or ",
    h("a", { href: "#/plan" }, "plan the first runs"),
  );
}
