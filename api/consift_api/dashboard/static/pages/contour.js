// A contour plot over two factors of the user's choice.

import { json } from "../api.js";
import { draw } from "../plots.js";

/** Choosing one axis's factor for the other swaps them. */
export function connectAxes(root, onChange) {
  const [x, y] = root.querySelectorAll("[data-axis]");
  let before = [x.value, y.value];
  root.addEventListener("change", () => {
    if (x.value === y.value) [y.value, x.value] = before;
    before = [x.value, y.value];
    onChange();
  });
}

/** `body` is a prediction's request. Its row has the factors that are on no axis. */
export async function drawContour(root, path, body, signal) {
  const axes = [...root.querySelectorAll("[data-axis]")].map((c) => [c.dataset.axis, c.value]);
  const options = { body: { ...body, ...Object.fromEntries(axes) }, signal, slow: true };
  await draw(root.querySelector(".plot"), await json(path, options));
}
