// The workers and their pace.

import { json } from "../api.js";
import { fromTemplate, h, update } from "../dom.js";
import { waitingNotice } from "../job-parts.js";
import { badge, count, counted, numberCell, table, tile } from "../parts.js";
import { draw } from "../plots.js";
import { poll } from "../poll.js";

const EXECUTORS = { local: "on this machine", celery: "through Redis" };

const getsWork = ({ compatible, fault }) => compatible && !fault;

export async function showCluster(page, signal) {
  page.append(fromTemplate("cluster-page"));
  await poll(page, signal, async () => {
    const cluster = await json("v1/cluster", { signal });
    const waiting = waitingNotice(cluster.waiting, cluster.waiting_since);
    update(page.querySelector("#overview"), overview(cluster), waiting);
    update(page.querySelector("#workers"), h("h2", {}, "Workers"), workers(cluster));
    await draw(page.querySelector(".plot"), await json("views/throughput", { signal }));
  });
}

function overview({ totals, jobs, ...now }) {
  const reasons = Object.entries(totals.resends_by_reason).filter(([, times]) => times);
  const why = reasons
    .map(([reason, times]) => `${count(times)} ${cause(reason, totals)}`)
    .join(", ");
  const busy = [count(now.busy_slots), " ", h("span", { class: "sd" }, `of ${count(now.slots)}`)];
  return h(
    "dl",
    { class: "tiles" },
    tile(
      "Workers",
      now.broker_up ? count(now.workers.filter(getsWork).length) : "unknown",
      EXECUTORS[now.executor] ?? "no coordinator",
      true,
    ),
    tile(
      "Busy slots",
      busy,
      `${count(jobs.running ?? 0)} running, ${count(jobs.queued ?? 0)} queued`,
      true,
    ),
    tile(
      "Candidates/s",
      count(now.candidates_per_second),
      `${count(totals.candidates)} in all`,
      true,
    ),
    tile("Queue depth", count(now.queue_depth), "candidates waiting"),
    tile("Cache hits", count(totals.cache_hits), "scores used again"),
    tile("Tasks sent again", count(totals.resends), why || `of ${count(totals.tasks)}`),
  );
}

function cause(reason, { workers_lost }) {
  const workers = workers_lost ? counted(workers_lost, "worker") : "a worker";
  const causes = {
    crashed: "after a crash",
    hung: "after hanging",
    worker_lost: `after losing ${workers}`,
    message_lost: "lost on the way",
    missing_table: "for a missing table",
  };
  return causes[reason] ?? `for ${reason.replaceAll("_", " ")}`;
}

function workers({ workers: all, coordinator_up, broker_up }) {
  if (!coordinator_up || !broker_up) {
    const why = coordinator_up ? "Redis is down" : "the coordinator is away";
    return h("p", { class: "empty" }, `The workers cannot be seen while ${why}.`);
  }
  if (!all.length)
    return h("p", { class: "empty" }, "No worker is connected. Jobs wait until one is.");
  const rows = all.map((worker) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, worker.name),
      h("td", {}, condition(worker)),
      numberCell(
        h("meter", { max: worker.slots, value: worker.busy_slots, "aria-hidden": "true" }),
        `${worker.busy_slots} of ${worker.slots}`,
      ),
      numberCell(count(worker.candidates_per_second)),
      numberCell(count(worker.candidates)),
    ),
  );
  return table("Workers", ["Worker", "State", ["Busy slots"], ["Candidates/s"], ["Scored"]], rows);
}

function condition({ compatible, fault, busy_slots }) {
  if (fault) return [badge("fails: gets no work", "bad"), h("p", { class: "note" }, fault)];
  if (!compatible) return badge("another version: gets no work", "bad");
  return busy_slots ? badge("busy", "accent") : badge("idle");
}
