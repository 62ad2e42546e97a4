// The tables that the server already holds, to use again or to delete.

import { json, request } from "../api.js";
import { showBanner, whileBusy } from "../banner.js";
import { h, onClick, update } from "../dom.js";
import { confirmed, count, moment } from "../parts.js";

/** Return a function that lists them afresh. */
export function connectUploads(element, { onUse, onDelete }) {
  const list = h("ul", { class: "uploads" });
  const summary = h("summary");
  element.hidden = true;
  element.append(h("details", {}, summary, list));

  async function refresh() {
    const { items, total } = await json("v1/datasets?limit=50");
    element.hidden = !total;
    summary.textContent = `Tables on the server (${count(total)})`;
    update(list, items.map(row));
  }

  onClick(list, "[data-use]", (button) => {
    summary.parentElement.open = false;
    summary.focus();
    onUse({ ...button.closest("li").dataset });
  });
  onClick(list, "[data-delete]", (button) =>
    whileBusy(button, async () => {
      const { id, name } = button.closest("li").dataset;
      if (
        !(await confirmed(
          `Delete ${name} from the server? Its jobs keep their results.`,
          "Delete the table",
        ))
      )
        return;
      await request(`v1/datasets/${id}`, { method: "DELETE" });
      onDelete(id);
      await refresh();
    }),
  );
  return () => refresh().catch((error) => showBanner(error.message));
}

function row({ id, name, created_at }) {
  return h(
    "li",
    { "data-key": id, "data-id": id, "data-name": name },
    h(
      "button",
      { type: "button", class: "link", "data-use": true, title: `Uploaded ${moment(created_at)}` },
      name,
    ),
    h(
      "button",
      { type: "button", class: "quiet", "data-delete": true, "aria-label": `Delete ${name}` },
      "×",
    ),
  );
}
