// A job's status and buttons, for the list and for its own page.

import { insist } from "./api.js";
import { h } from "./dom.js";
import { badge, confirmed, duration, names } from "./parts.js";

const TONES = { running: "accent", succeeded: "good", failed: "bad" };

export const statusBadge = (job) => badge(job.status, TONES[job.status]);

export const jobName = ({ label, name }) => label || name;

export function question(job) {
  return `${job.kind === "compare" ? "Models for" : "What predicts"} ${names(job.targets)}`;
}

export function progressBar({ status, progress }) {
  return h("progress", {
    max: 1,
    value: status === "running" ? progress.fraction : 0,
    "aria-label": "Progress",
  });
}

export function progressText({ status, progress, started_at, finished_at }) {
  if (status === "queued") return "Waiting to start";
  if (status !== "running") {
    const seconds = (new Date(finished_at) - new Date(started_at ?? finished_at)) / 1000;
    return `${status === "succeeded" ? "Took" : "Stopped after"} ${duration(seconds)}`;
  }
  const left =
    progress.eta_seconds === null ? "" : `, about ${duration(progress.eta_seconds)} left`;
  return `${Math.floor(100 * progress.fraction)}%${left}`;
}

export function endButton({ id, name, finished_at }) {
  const verb = finished_at ? "Delete" : "Cancel";
  const data = { "data-end": verb, "data-id": id, "data-name": name, "data-key": verb };
  return h("button", { ...data, "aria-label": `${verb} the job on ${name}` }, verb);
}

/** Cancel or delete, as the button says. Return whether the job is gone. */
export async function endJob({ dataset: { end, id, name } }) {
  const loss = end === "Delete" ? "Its result cannot be brought back." : "It cannot be resumed.";
  if (!(await confirmed(`${end} the job on ${name}? ${loss}`, `${end} the job`))) return false;
  const job = `The job on ${name}`;
  if (end === "Delete") await insist(`v1/jobs/${id}`, "DELETE", `${job} is not deleted yet`);
  else await insist(`v1/jobs/${id}/cancel`, "POST", `${job} is not cancelled yet`);
  return end === "Delete";
}
