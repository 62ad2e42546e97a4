// Draws the figures that the server has put into a page, and works the controls beside them.

const CONFIG = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  showTips: false,
  displayNotifier: false,
  toImageButtonOptions: { filename: "consift-figure", scale: 3 },
};
const MOST_NAMES = 40;

export async function drawFigure(element, { data, layout }) {
  try {
    // A constant uirevision keeps the reader's zoom and hidden lines when a live figure is redrawn.
    await Plotly.react(element, data, { ...layout, uirevision: 1 }, CONFIG);
  } catch (error) {
    if (element.isConnected) reportError(error); // the rest of the page is still worth showing
  }
}

export async function drawResult(root) {
  root.querySelectorAll("#effects select").forEach(connectTargetChoice);
  root.querySelectorAll("[data-sweep]").forEach(connectSlider);
  for (const details of root.querySelectorAll("details:has([data-figure])")) {
    details.addEventListener("toggle", () => drawAll(details));
  }
  await drawAll(root);
}

/** A figure that is folded away waits until it is shown. */
async function drawAll(root) {
  for (const element of root.querySelectorAll("[data-figure]")) {
    if (!element.checkVisibility() || element.data) continue;
    await drawFigure(element, JSON.parse(element.dataset.figure));
    await new Promise((resolve) => setTimeout(resolve)); // the page stays responsive meanwhile
  }
}

/** Each target's figures wait in a template, and are drawn only when they are asked for. */
function connectTargetChoice(choice) {
  const section = choice.closest("section");
  const shown = section.querySelector(".multiples");
  const sets = [shown, ...section.querySelectorAll("template")].map((set) => set.innerHTML);
  const exchange = () => {
    shown.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
    shown.innerHTML = sets[choice.selectedIndex];
  };
  choice.addEventListener("change", () => {
    exchange();
    drawAll(shown);
  });
  if (choice.selectedIndex) exchange(); // it was chosen while the library was loading
}

function connectSlider(section) {
  const { thresholds, sizes, scores, names, chosen, selected, metric } = JSON.parse(
    section.dataset.sweep,
  );
  const slider = section.querySelector("input");
  const chip = (text) => Object.assign(document.createElement("li"), { textContent: text });

  function describe() {
    const at = slider.valueAsNumber;
    const [threshold, size] = [thresholds[at], sizes[at]];
    const text =
      `${threshold.toFixed(2)}${threshold === chosen ? " (chosen)" : ""}: ` +
      `${size} of ${names.length} features, search ${metric} ${scores[at]}`;
    section.querySelector("output").textContent = text;
    slider.setAttribute("aria-valuetext", text);
    const shown = names.slice(0, Math.min(size, MOST_NAMES));
    if (size > MOST_NAMES) shown.push(`and ${size - MOST_NAMES} more`);
    section.querySelector(".chips").replaceChildren(...shown.map(chip));
  }

  function moveMarkers() {
    const x = thresholds[slider.valueAsNumber];
    const marker = { "shapes[0].x0": x, "shapes[0].x1": x, "shapes[0].visible": true };
    section.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.relayout(plot, marker));
  }

  const nearest = Math.max(
    sizes.findLastIndex((size) => size >= selected),
    0,
  );
  slider.value = thresholds.includes(chosen) ? thresholds.indexOf(chosen) : nearest;
  slider.addEventListener("input", describe);
  slider.addEventListener("input", moveMarkers);
  describe();
}

// While a page is printed, its sections open, and figures and tables take the paper's width.
// In pixels, that fits portrait A4 and Letter within the browsers' default margins.
const PAPER_WIDTH = 680;
const THIRD = 216;

const inPage = (selector) => [...document.querySelectorAll(`main ${selector}`)];
let opened = [];
let heights = new Map();

addEventListener("beforeprint", () => {
  opened = inPage("details:not([open], .on-screen, form *)");
  opened.forEach((details) => (details.open = true));
  for (const table of inPage("table")) {
    table.style.width = "min-content";
    const zoom = Math.min(PAPER_WIDTH / table.offsetWidth, 1);
    table.style.cssText = `--zoom-on-paper: ${zoom}`;
  }
  for (const plot of inPage("[data-figure]:not(.js-plotly-plot)")) {
    drawFigure(plot, JSON.parse(plot.dataset.figure));
  }
  heights = new Map(inPage(".js-plotly-plot").map((plot) => [plot, plot.offsetHeight]));
  redraw((plot) => ({ width: plot.closest(".multiples") ? THIRD : PAPER_WIDTH, autosize: false }));
});

addEventListener("afterprint", () => {
  opened.forEach((details) => (details.open = false));
  redraw(() => ({ width: undefined, autosize: true }));
  heights.clear();
});

// Afresh, since a figure that is only resized keeps the margins that its legend took before.
function redraw(sizeOf) {
  for (const [plot, height] of heights) {
    Plotly.newPlot(plot, plot.data, { ...plot.layout, ...sizeOf(plot), height });
  }
}
