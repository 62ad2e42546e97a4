// The list of jobs.

import { json } from "../api.js";
import { whileBusy } from "../banner.js";
import { fromTemplate, h, onClick, update } from "../dom.js";
import {
  endButton,
  endJob,
  progressBar,
  progressText,
  question,
  statusBadge,
} from "../job-parts.js";
import { count, moment, notice } from "../parts.js";
import { poll } from "../poll.js";

const PAGE_SIZE = 25;

export async function showJobs(page, signal, offset = 0) {
  page.append(fromTemplate("jobs-page"));
  const card = page.querySelector("#jobs");

  async function refresh() {
    const jobs = await json(`v1/jobs?limit=${PAGE_SIZE}&offset=${offset}`, { signal });
    if (!jobs.total) return update(card, welcome());
    const unfinished = jobs.items.some((job) => !job.finished_at);
    const waiting = unfinished && (await json("v1/cluster", { signal })).waiting;
    update(
      card,
      h("div", {}, notice(waiting)),
      h("ul", { class: "jobs" }, jobs.items.map(row)),
      pager(jobs),
    );
  }

  onClick(card, "[data-end]", (button) => whileBusy(button, () => endJob(button).then(refresh)));
  await poll(page, signal, refresh);
}

function row(job) {
  const link = h("a", { href: `#/jobs/${job.id}` }, job.name);
  return h(
    "li",
    { "data-key": job.id },
    h("div", {}, link, h("p", { class: "note" }, question(job))),
    h("div", {}, statusBadge(job), h("p", { class: "note" }, moment(job.created_at))),
    h(
      "div",
      { class: "note" },
      !job.finished_at && progressBar(job),
      h("p", { class: job.error && "error" }, job.error ?? progressText(job)),
    ),
    endButton(job),
  );
}

function pager({ total, offset, items, next }) {
  if (!offset && !next) return null;
  const link = (text, to) =>
    h("a", { class: "button", href: `#/jobs?offset=${Math.max(to, 0)}` }, text);
  return h(
    "nav",
    { class: "actions pager", "aria-label": "More jobs" },
    items.length > 0 &&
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
  );
}
