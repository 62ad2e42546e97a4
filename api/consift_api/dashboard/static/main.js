// Shows the page that the address names.

import { Problem, RETRY_MILLISECONDS, pause } from "./api.js";
import { showBanner } from "./banner.js";
import { h, keepFocus } from "./dom.js";
import { showCluster } from "./pages/cluster.js";
import { showJob } from "./pages/job.js";
import { showJobs } from "./pages/jobs.js";
import { showNewJob } from "./pages/new-job.js";
import { showPlan } from "./pages/plan.js";
import { showSideBySide } from "./pages/side-by-side.js";
import { forgetFigures } from "./plots.js";
import { connectScheme } from "./scheme.js";
import { signOut } from "./token.js";

const ROUTES = [
  [/^#\/new(?:\?from=([\w-]+))?$/, "New job", showNewJob],
  [/^#\/plan$/, "Plan", showPlan],
  [/^#\/cluster$/, "Cluster", showCluster],
  [/^#\/jobs\/([\w-]+)\/beside\/([\w-]+)$/, "Two jobs", showSideBySide],
  [/^#\/jobs\/([\w-]+)(\/[\w-]+)?(\?features=[\d,]+)?$/, "Job", showJob],
  [/(?:\?(.*))?$/, "Jobs", showJobs],
];

const GONE = "This job has been deleted.";
const main = document.querySelector("main");
let visit = new AbortController();

async function showPage() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const address = location.hash || "#/jobs";
  const [pattern, title, show] = ROUTES.find(([pattern]) => pattern.test(address));
  for (const link of document.querySelectorAll(".bar nav a")) {
    link.ariaCurrent = link.hash && address.startsWith(link.hash) ? "page" : null;
  }
  document.title = `${title} · Consift`;
  showBanner(null);
  forgetFigures(main);
  // Each visit has an element of its own, so a late answer cannot write into the next page.
  const page = h("div");
  main.replaceChildren(page);
  try {
    await show(page, signal, ...address.match(pattern).slice(1));
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof Problem)) reportError(error);
    forgetFigures(page);
    if (error.isPassing) pause(RETRY_MILLISECONDS).then(() => signal.aborted || showPage());
    const back = h("a", { href: "#/jobs" }, "See all jobs");
    page.replaceChildren(
      h(
        "div",
        { class: "card empty" },
        h("p", { role: "alert" }, error.status === 404 ? GONE : error.message),
        back,
      ),
    );
  }
}

addEventListener("hashchange", () => {
  showPage();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
// A file that misses the drop zone would otherwise replace the dashboard.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.target.type === "file" || event.preventDefault());
}
document.querySelector("#sign-out")?.addEventListener("click", signOut);
keepFocus(main);
connectScheme(document.querySelector("#scheme"));
showPage();
