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
  await drawAll(root);
  root.querySelectorAll("[data-sweep]").forEach(connectSlider);
}

async function drawAll(root) {
  for (const element of root.querySelectorAll("[data-figure]")) {
    if (!element.isConnected) continue;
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
    section.querySelectorAll(".plot").forEach((plot) => Plotly.relayout(plot, marker));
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
