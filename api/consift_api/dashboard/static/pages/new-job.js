// From a file, or an earlier job, to a started job.

import { json } from "../api.js";
import { whileBusy } from "../banner.js";
import { Draft } from "../form/draft.js";
import { upload } from "../form/uploads.js";
import { jobName } from "../job-parts.js";

// It outlives a visit, so that the user can come back and try other settings.
let draft = null;
// What the next visit starts from, after a sheet of runs has been filled in.
let filled = null;

/** A sheet that is dropped in `root` opens with the settings of a `job`, or with a plan's `spec()`. */
export function connectFilledSheet(root, { job, spec }) {
  root.addEventListener("change", async ({ target }) => {
    if (target.type !== "file" || !target.files.length) return;
    await whileBusy(target, async () => {
      const table = await upload(target.files[0]);
      const { sheet, encoding, transpose, ...settings } = job
        ? (await settingsOf(job)).spec
        : spec();
      filled = {
        table,
        spec: settings,
        origin: "Here is your filled-in sheet. Check it, and start the job.",
      };
      location.assign("#/new");
    });
    target.value = "";
  });
}

export async function showNewJob(page, signal, earlierJob) {
  const again = earlierJob ? await settingsOf(earlierJob, signal) : filled;
  filled = null;
  const isFirstVisit = !draft;
  draft ??= new Draft();
  page.append(draft.element);
  if (isFirstVisit) draft.restore();
  if (again) {
    // A reload must find what has been changed since, and not this job's settings again.
    history.replaceState(null, "", "#/new");
    draft.adopt(again);
  }
  await draft.listUploads();
}

async function settingsOf(id, signal) {
  const job = await json(`v1/jobs/${id}?partial=false`, { signal });
  return {
    table: job.dataset && { id: job.dataset, name: job.name },
    spec: job.spec ? byTableNames(job) : { kind: job.kind, targets: job.targets },
    origin: job.spec
      ? `These are the settings of “${jobName(job)}”. Change what you like, and start it.`
      : `Of the settings of “${jobName(job)}”, only the targets were stored.`,
  };
}

const COLUMN_KEYS = "targets ignore where group block order keep categorical".split(" ");

/** A spec from the API may give a column by its position, or in another case. */
function byTableNames({ spec, resolved_spec: resolved }) {
  if (!resolved) return spec;
  const named = COLUMN_KEYS.filter((key) => spec[key]).map((key) => [key, resolved[key]]);
  const { id, time, reduce } = resolved.curve ?? {};
  const curve = spec.curve && { ...spec.curve, id, time, reduce };
  return { ...spec, ...Object.fromEntries(named), curve };
}
