// A job's status and buttons, for the list and for its own page.

import { insist } from "./api.js";
import { h } from "./dom.js";
import { badge, confirmed, count, duration, moment, names, notice } from "./parts.js";

const TONES = { running: "accent", succeeded: "good", failed: "bad" };

/** A job that the server counts as running may be standing still. */
export const statusBadge = ({ status, waiting }) =>
  status === "running" && waiting ? badge("waiting", "caution") : badge(status, TONES[status]);

export const waitingNotice = (waiting, since) =>
  notice(waiting && since ? `Since ${moment(since)}: ${waiting}` : waiting);

export const againLink = ({ id }) =>
  h("a", { class: "button", href: `#/new?from=${id}` }, "Run again");

export const jobName = ({ label, name }) => label || name;

export function question(job) {
  return `${job.kind === "compare" ? "Models for" : "What predicts"} ${names(job.targets)}`;
}

export function progressBar({ progress }) {
  return h("progress", {
    max: 1,
    value: progress.fraction,
    "aria-label": "Progress",
  });
}

export function progressText(job) {
  const { status, progress, started_at, finished_at, queue_position, waiting } = job;
  const percent = `${Math.floor(100 * progress.fraction)}%`;
  if (status === "queued") {
    const place = queue_position > 1 ? `Number ${count(queue_position)}` : "Next";
    return `${place} in the queue${started_at ? `, at ${percent}` : ""}`;
  }
  if (status !== "running") {
    if (!started_at) return "Never started";
    const seconds = (new Date(finished_at) - new Date(started_at)) / 1000;
    return `${status === "succeeded" ? "Took" : "Stopped after"} ${duration(seconds)}`;
  }
  if (waiting) return `Waiting at ${percent}`;
  const left = progress.eta_seconds !== null && `, about ${duration(progress.eta_seconds)} left`;
  return h("span", {}, percent, h("span", { class: "eta" }, left));
}

export function endButton(job) {
  const [{ id, finished_at }, name] = [job, jobName(job)];
  const verb = finished_at ? "Delete" : "Cancel";
  const data = { "data-end": verb, "data-id": id, "data-name": name, "data-key": verb };
  return h("button", { ...data, "aria-label": `${verb} the job “${name}”` }, verb);
}

/** Cancel or delete, as the button says. Return whether the job is gone. */
export async function endJob({ dataset: { end, id, name } }) {
  const loss = end === "Delete" ? "Its result cannot be brought back." : "It cannot be resumed.";
  if (!(await confirmed(`${end} the job “${name}”? ${loss}`, `${end} the job`))) return false;
  const job = `The job “${name}”`;
  if (end === "Delete") await insist(`v1/jobs/${id}`, "DELETE", `${job} is not deleted yet`);
  else await insist(`v1/jobs/${id}/cancel`, "POST", `${job} is not cancelled yet`);
  return end === "Delete";
}
