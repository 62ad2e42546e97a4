// Keeps a page fresh, and rides out a server that is away for a while.

import { pause } from "./api.js";
import { showBanner } from "./banner.js";

/**
 * Call `refresh` until the page is left, or until it returns something. Return that.
 * While the server is away, `page` is marked so that its figures do not pass for live ones.
 */
export async function poll(page, signal, refresh, milliseconds = 1000) {
  let freshAt = null;
  const mark = (message) => {
    showBanner(message, page);
    page.classList.toggle("outdated", Boolean(message));
  };
  signal.addEventListener("abort", () => mark(null));
  for (let first = true; ; first = false, await pause(milliseconds)) {
    signal.throwIfAborted();
    if (document.hidden && !first) continue;
    try {
      const outcome = await refresh();
      freshAt = new Date();
      mark(null);
      if (outcome) return outcome;
    } catch (error) {
      if (signal.aborted || !(error.status === 0 || error.status >= 500)) {
        mark(null);
        throw error;
      }
      const shown = freshAt ? ` This is how things stood at ${freshAt.toLocaleTimeString()}.` : "";
      mark(`${error.message}${shown} Trying again; jobs carry on when it is back.`);
    }
  }
}
