// One job: its progress while it runs, and then its result or why there is none.

import { download, html, json } from "../api.js";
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
import { counted, moment, notice } from "../parts.js";
import { draw, forgetFigures, showRendered } from "../plots.js";
import { poll } from "../poll.js";
import { showPredict } from "./predict.js";

const DOWNLOADS = [
  ["Report", "report", "report.html"],
  ["Spreadsheet", "result?format=xlsx", "result.xlsx"],
  ["JSON", "result", "result.json"],
];

export async function showJob(page, signal, id, predict) {
  const [top, body] = [h("div"), h("div", { class: "columns live" }, fromTemplate("running"))];
  page.append(top, body);
  onClick(top, "[data-path]", (button) =>
    whileBusy(button, () => download(button.dataset.path, button.dataset.file)),
  );
  onClick(top, "[data-end]", (button) =>
    whileBusy(button, async () => (await endJob(button)) && location.assign("#/jobs")),
  );

  const job = await poll(page, signal, async () => {
    const job = await json(`v1/jobs/${id}?partial=false`, { signal });
    document.title = `${job.name} · Consift`;
    update(top, title(job), job.status === "succeeded" ? tabs(job, predict) : state(job));
    if (job.finished_at) return job;
    await drawLive(body, await json(`views/jobs/${id}/figures`, { signal }));
  });

  forgetFigures(body);
  body.remove();
  if (job.status !== "succeeded") return;
  const content = page.appendChild(h("div", {}, h("p", { class: "empty" }, "Loading…")));
  if (predict) await showPredict(content, signal, job);
  else await showRendered(content, await html(`views/jobs/${id}/result`, { signal, slow: true }));
}

async function drawLive(body, figures) {
  for (const [name, figure] of Object.entries(figures)) {
    const card = body.querySelector(`#figure-${name}`);
    card.hidden = !figure;
    if (figure) await draw(card.querySelector(".plot"), figure);
  }
}

function title(job) {
  const stem = job.name.replace(/\.[^.]*$/, "");
  const downloads = DOWNLOADS.map(([text, path, file]) =>
    h(
      "button",
      {
        class: "download",
        "data-path": `v1/jobs/${job.id}/${path}`,
        "data-file": `${stem}-${file}`,
      },
      text,
    ),
  );
  return h(
    "header",
    { class: "title" },
    h(
      "div",
      {},
      h("h1", {}, job.name),
      h("p", { class: "note" }, `${question(job)} · ${moment(job.created_at)}`),
    ),
    h("div", { class: "actions" }, job.status === "succeeded" && downloads, endButton(job)),
  );
}

function tabs({ id }, predict) {
  const tab = (text, href, current) => h("a", { href, "aria-current": current && "page" }, text);
  const links = [
    tab("Result", `#/jobs/${id}`, !predict),
    tab("Predict", `#/jobs/${id}/predict`, predict),
  ];
  return h("nav", { class: "tabs", "aria-label": "This job" }, links);
}

function state(job) {
  const again = h("p", {}, "It has no result. ", h("a", { href: "#/new" }, "Start a new job"));
  const advice = `${counted(job.progress.candidates, "candidate")} scored. You can close this page; the job goes on.`;
  return h(
    "section",
    { class: "card state", "aria-label": "Status" },
    h("p", {}, statusBadge(job), " ", h("strong", {}, progressText(job))),
    job.error && h("p", { class: "notice error", role: "alert" }, job.error),
    job.finished_at ? again : [progressBar(job), h("p", { class: "note" }, advice)],
    notice(job.waiting),
  );
}
