// Fits a page to paper while it is printed: sections open, and figures and tables take its width.

// In pixels. It fits portrait A4 and Letter within the browsers' default margins.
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
