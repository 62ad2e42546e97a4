// Figures. The plotting library is large, so it is loaded only by a page that has one.

import { NO_ANSWER, Problem } from "./api.js";
import { showBanner } from "./banner.js";
import { h } from "./dom.js";
import { rewordAdvice } from "./form/advice.js";
import { drawFigure, drawResult } from "./report/figures.js";

let loading = null;

function loadPlotly() {
  return (loading ??= new Promise((resolve, reject) => {
    const script = document.head.appendChild(h("script", { src: "assets/plotly.js" }));
    script.onload = resolve;
    script.onerror = () => {
      loading = null;
      reject(new Problem(NO_ANSWER, null, 0));
    };
  }));
}

export async function draw(element, figure) {
  await loadPlotly();
  if (element.isConnected) await drawFigure(element, figure);
}

/**
 * Show HTML that the server has rendered and escaped, and draw the figures in it.
 * Its advice is reworded to name the fields of `form`.
 */
export async function showRendered(element, rendered, form) {
  forgetFigures(element);
  element.innerHTML = rendered;
  rewordAdvice(element, form);
  if (element.querySelector("[data-figure]")) await loadPlotly().then(() => drawResult(element));
}

/** Like `showRendered`, but the form takes its next request without waiting for the figures. */
export function showAnswer(element, rendered, form) {
  showRendered(element, rendered, form).catch((error) => showBanner(error.message));
}

/** Each figure listens to the window, and would otherwise stay in memory. */
export function forgetFigures(root) {
  root.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
}
