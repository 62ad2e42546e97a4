// One job: its progress while it runs, and then its result or why there is none.

import { download, html, json } from "../api.js";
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
import { counted, moment } from "../parts.js";
import { draw, forgetFigures, showRendered } from "../plots.js";
import { poll } from "../poll.js";
import { showDesign } from "./design.js";
import { connectFeatureChoice, linkTabs } from "./features.js";
import { showPredict } from "./predict.js";
import { showProfiler } from "./profiler.js";

const ENDED_POLL_MILLISECONDS = 3000;
const DOWNLOADS = [
  ["Report", "html", "report"],
  ["Spreadsheet", "xlsx", "result"],
  ["JSON", "json", "result"],
];

const showSettings = async (content, signal, job) =>
  showRendered(content, await html(`views/jobs/${job.id}/settings`, { signal, slow: true }));

async function showResult(content, signal, { id }, query) {
  const result = await html(`views/jobs/${id}/result${query}`, { signal, slow: true });
  const drawing = showRendered(content, result);
  content.querySelector(".answer").append(content.querySelector(".next"));
  connectFeatureChoice(content);
  linkTabs(content, id, query);
  await drawing;
}

// The tabs of a job that has succeeded, by the end of their address. A choice of features goes
// along from one to another.
const TABS = {
  "": { text: "Result", show: showResult },
  "/predict": { text: "Predict", show: showPredict },
  "/profiler": { text: "Profiler", show: showProfiler },
  "/design": { text: "Design", show: showDesign },
  "/next-runs": { text: "Next runs", show: showDesign },
  "/settings": { text: "Settings", show: showSettings },
};

export async function showJob(page, signal, id, wanted, query = "") {
  const tab = wanted in TABS ? wanted : "";
  const [top, figures] = [h("div"), h("div", { class: "columns live" }, fromTemplate("running"))];
  const content = h("div");
  page.append(top, figures, content);
  onClick(top, "[data-path]", (button) =>
    whileBusy(button, () => download(button.dataset.path, button.dataset.file)),
  );
  onClick(top, "[data-end]", (button) =>
    whileBusy(button, async () => {
      if ((await endJob(button)) && !signal.aborted) location.assign("#/jobs");
    }),
  );

  const getJob = () => json(`v1/jobs/${id}?partial=false`, { signal });

  await poll(page, signal, async () => {
    const job = await getJob();
    const hasResult = job.status === "succeeded";
    document.title = `${jobName(job)} · Consift`;
    update(top, title(job, query), hasResult ? tabs(job, tab, query) : state(job));
    if (job.finished_at) {
      forgetFigures(figures);
      figures.remove();
    }
    if (hasResult) {
      content.replaceChildren(
        h("p", { class: "empty" }, query ? "Fitting a model to these features…" : "Loading…"),
      );
      await TABS[tab].show(content, signal, job, query, tab);
    } else if (!content.firstChild) await showSettings(content, signal, job);
    if (job.finished_at) return true;
    await drawLive(figures, await json(`views/jobs/${id}/figures`, { signal }));
  });
  // Another tab, or another user, may delete it.
  await poll(page, signal, async () => void (await getJob()), ENDED_POLL_MILLISECONDS);
}

async function drawLive(body, figures) {
  for (const [name, figure] of Object.entries(figures)) {
    const card = body.querySelector(`#figure-${name}`);
    card.hidden = !figure;
    if (figure) await draw(card.querySelector(".plot"), figure);
  }
}

function title(job, query) {
  const stem = job.label || job.name.replace(/\.[^.]*$/, "");
  const downloads = DOWNLOADS.map(([text, format, file]) =>
    h(
      "button",
      {
        class: "download",
        "data-path": `views/jobs/${job.id}/result.${format}${query}`,
        "data-file": `${stem}-${file}.${format}`,
      },
      text,
    ),
  );
  const about = [job.label && job.name, question(job), moment(job.created_at)].filter(Boolean);
  return h(
    "header",
    { class: "title" },
    h("div", {}, h("h1", {}, jobName(job)), h("p", { class: "note" }, about.join(" · "))),
    h(
      "div",
      { class: "actions" },
      againLink(job),
      job.status === "succeeded" && downloads,
      endButton(job),
    ),
  );
}

function tabs({ id }, current, query) {
  const links = Object.entries(TABS).map(([tab, { text }]) =>
    h(
      "a",
      {
        href: `#/jobs/${id}${tab}${query}`,
        "aria-current": tab === current && "page",
      },
      text,
    ),
  );
  return h("nav", { class: "tabs", "aria-label": "This job" }, links);
}

function state(job) {
  const advice = `${counted(job.progress.candidates, "candidate")} scored. You can close this page; the job goes on.`;
  return h(
    "section",
    { class: job.finished_at ? "card state" : "card state live", "aria-label": "Status" },
    h("p", {}, statusBadge(job), " ", h("strong", {}, progressText(job))),
    job.error && h("p", { class: "notice error", role: "alert" }, inFormWords(job.error)),
    job.finished_at
      ? h("p", {}, "It has no result. “Run again” opens its settings.")
      : [progressBar(job), h("p", { class: "note" }, advice)],
    waitingNotice(job.waiting, job.waiting_since),
  );
}
