// The tables that the server already holds, to use again or to delete.

import { formWithTable, insist, json } from "../api.js";
import { showBanner, whileBusy } from "../banner.js";
import { h, onClick, update } from "../dom.js";
import { confirmed, count, fileSize, moment } from "../parts.js";

const PAGE_SIZE = 1000;
const MOST_LISTED = 50;

/** The server keeps the name under which it first got this content. */
export async function upload(file) {
  const { id } = await json("v1/datasets", { body: formWithTable(file), slow: true });
  return { id, name: file.name };
}

/** Return a function that lists them afresh. */
export function connectUploads(details, { onUse, onDelete }) {
  const [summary, search, list] = details.children;
  let [uploads, listed] = [[], MOST_LISTED];

  async function refresh() {
    const fresh = [];
    for (let page = { next: true }; page.next; fresh.push(...page.items)) {
      page = await json(`v1/datasets?limit=${PAGE_SIZE}&offset=${fresh.length}`);
    }
    uploads = fresh;
    details.hidden = !uploads.length;
    summary.textContent = `Tables on the server (${count(uploads.length)})`;
    show();
  }

  function show() {
    const wanted = search.value.trim().toLowerCase();
    const found = uploads.filter(({ name }) => name.toLowerCase().includes(wanted));
    const versions = Map.groupBy(uploads, ({ name }) => name);
    const more = h(
      "button",
      { type: "button", class: "link", "data-more": true },
      "Show older ones",
    );
    update(
      list,
      found.slice(0, listed).map((upload) => row(upload, versions.get(upload.name))),
      found.length > listed && h("li", { "data-key": "more" }, more),
      !found.length && h("li", { class: "note" }, "No table has that in its name."),
    );
  }

  search.addEventListener("input", (event) => {
    event.stopPropagation();
    show();
  });
  onClick(list, "[data-more]", () => {
    listed += MOST_LISTED;
    show();
  });
  const uploadOf = (button) => uploads.find(({ id }) => id === button.closest("li").dataset.key);
  onClick(list, "[data-use]", (button) => {
    details.open = false;
    summary.focus();
    onUse(uploadOf(button));
  });
  onClick(list, "[data-delete]", (button) =>
    whileBusy(button, async () => {
      const { id, name } = uploadOf(button);
      const question = `Delete ${name} from the server? Its jobs keep their results.`;
      if (!(await confirmed(question, "Delete the table"))) return;
      await insist(`v1/datasets/${id}`, "DELETE", `${name} is not deleted yet`);
      onDelete(id);
      await refresh();
    }),
  );
  return () => refresh().catch((error) => showBanner(error.message));
}

/** `versions` are the uploads of this name, newest first. */
function row(upload, versions) {
  const { id, name, size, created_at } = upload;
  const number = versions.length - versions.indexOf(upload);
  const version = versions.length > 1 ? `Version ${number} of ${versions.length} · ` : "";
  return h(
    "li",
    { "data-key": id },
    h(
      "div",
      {},
      h("button", { type: "button", class: "link", "data-use": true }, name),
      h("p", { class: "hint" }, `${version}${moment(created_at)} · ${fileSize(size)}`),
    ),
    h(
      "button",
      { type: "button", class: "quiet", "data-delete": true, "aria-label": `Delete ${name}` },
      "×",
    ),
  );
}
