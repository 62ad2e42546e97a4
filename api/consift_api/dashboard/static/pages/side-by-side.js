// Two jobs: what differed, how they scored, and what was selected.

import { html, json } from "../api.js";
import { moment } from "../parts.js";
import { showRendered } from "../plots.js";
import { poll } from "../poll.js";

const POLL_MILLISECONDS = 3000;

export async function showSideBySide(page, signal, ...ids) {
  let shown = null;

  async function refresh() {
    const jobs = await Promise.all(
      ids.map((id) => json(`v1/jobs/${id}?partial=false`, { signal })),
    );
    const statuses = jobs.map(({ status }) => status).join();
    if (statuses === shown) return;
    const path = `views/jobs/${ids[0]}/beside/${ids[1]}`;
    await showRendered(page, await html(path, { signal, slow: true }));
    page
      .querySelectorAll("time")
      .forEach((time, at) => (time.textContent = moment(jobs[at].created_at)));
    shown = statuses;
  }

  await poll(page, signal, refresh, POLL_MILLISECONDS);
}
