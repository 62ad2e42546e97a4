// Keeps a page fresh, and rides out a server that is away for a while.

import { showBanner } from "./banner.js";

const MILLISECONDS = 1000;

/** Call `refresh` until the page is left, or until it returns something. Return that. */
export async function poll(signal, refresh) {
  let wasAway = false;
  for (let first = true; ; first = false) {
    signal.throwIfAborted();
    try {
      const outcome = first || !document.hidden ? await refresh() : undefined;
      if (wasAway && !document.hidden) showBanner(null);
      if (outcome) return outcome;
      wasAway &&= document.hidden;
    } catch (error) {
      if (!(error.status === 0 || error.status >= 500)) throw error;
      showBanner(`${error.message} Trying again; jobs carry on when it is back.`);
      wasAway = true;
    }
    await new Promise((resolve) => setTimeout(resolve, MILLISECONDS));
  }
}
