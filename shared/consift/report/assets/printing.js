// Fits a page to paper while it is printed: sections open, and figures and tables take its width.

// In pixels. It fits portrait A4 and Letter within the browsers' default margins.
const PAPER_WIDTH = 680;

const inPage = (selector) => [...document.querySelectorAll(`main ${selector}`)];
let opened = [];

addEventListener("beforeprint", () => {
  opened = inPage("details:not([open], .on-screen, form *)");
  opened.forEach((details) => (details.open = true));
  for (const table of inPage("table")) {
    table.style.width = "min-content";
    const zoom = Math.min(PAPER_WIDTH / table.offsetWidth, 1);
    table.style.cssText = `--zoom-on-paper: ${zoom}`;
  }
  inPage(".js-plotly-plot").forEach((plot) => Plotly.relayout(plot, { width: PAPER_WIDTH }));
});

addEventListener("afterprint", () => {
  opened.forEach((details) => (details.open = false));
  for (const plot of inPage(".js-plotly-plot")) {
    const { width, ...layout } = plot.layout;
    Plotly.react(plot, plot.data, { ...layout, autosize: true });
  }
});
