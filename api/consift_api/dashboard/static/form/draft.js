// The job that is being set up. No table, sheet, visit or reload takes a choice out of it.

import { Problem, formWithTable, json } from "../api.js";
import { whileBusy } from "../banner.js";
import { fromTemplate, h, onClick } from "../dom.js";
import { recall, remember } from "../memory.js";
import { enter, entriesOf } from "./controls.js";
import { clearErrors, showChosenFile, showError } from "./fields.js";
import { MissingColumns } from "./missing-columns.js";
import { Preview } from "./preview.js";
import {
  changeSpec,
  checkComplete,
  fillSpec,
  markFurtherSettings,
  readSpec,
  showApplicable,
} from "./spec.js";
import { connectUploads } from "./uploads.js";

const TYPING_MILLISECONDS = 250;
const START_BAR_PIXELS = 150;

const alike = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export class Draft {
  element = h("div", {}, fromTemplate("new-job-page"));
  #form = this.element.querySelector("form");
  #preview = new Preview(this.#part("preview"), (change) => this.#accept(change));
  #missing = new MissingColumns(this.#form);
  #blank = entriesOf(this.#form);
  #reading = new AbortController();
  #faultInView = new IntersectionObserver(
    (seen) => this.#part("fault").classList.toggle("in-view", seen.at(-1).isIntersecting),
    { rootMargin: `0px 0px -${START_BAR_PIXELS}px` },
  );
  #timer = null;
  #opening = null;
  #state = {
    table: null,
    // The entries that the example made. They are not the user's, so they go with its table.
    example: null,
    // What the settings were before they were last replaced as a whole, and why they were.
    earlier: null,
    origin: null,
    // The last request to start that got no answer, with its idempotency key.
    unanswered: null,
  };

  constructor() {
    const [form, file] = [this.#form, this.#part("table")];
    this.listUploads = connectUploads(this.#part("uploads"), {
      onUse: (table) => this.#open(async () => ({ table })),
      onDelete: (id) => id === this.#state.table?.id && this.#close(),
    });
    file.addEventListener("change", () => {
      const [chosen] = file.files;
      if (chosen) this.#open(async () => ({ table: await upload(chosen) }));
      file.value = ""; // the same file can be chosen again once it is mended
    });
    onClick(form, "#example", () => this.#open(example));
    onClick(form, "#fault", () => this.#goToFault());
    onClick(this.element, "#clear", () => this.#clear());
    onClick(this.element, "#undo", () => this.#resume(this.#state.earlier));
    form.addEventListener("input", ({ target }) => target === file || this.#onChange());
    // Enter ends an entry. Only the button starts a job.
    form.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && event.target.matches("input:not([type=file])"))
        event.preventDefault();
    });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      const report = (error) => this.#showFault(error, true);
      whileBusy(this.#part("start"), () => this.#start(), report);
    });
  }

  /** Take up what this tab had before it was reloaded. The element must be in the page. */
  restore() {
    const kept = recall("draft");
    if (kept) this.#resume(kept, kept);
  }

  /** Replace the settings with a job's. `table` is null if the server no longer has it. */
  adopt({ table, spec, origin }) {
    this.#replaceSettings(spec, origin);
    if (table) return this.#open(async () => ({ table }));
    this.#close();
    this.#showFault(
      new Problem("The server no longer has this file. Drop it here again.", "table"),
    );
  }

  #part(id) {
    return this.element.querySelector(`#${id}`);
  }

  #resume({ entries, table, example }, { earlier = null, origin = null, unanswered = null } = {}) {
    enter(this.#form, entries);
    this.#state = { table, example: null, earlier, origin, unanswered };
    if (table) this.#open(async () => ({ table }));
    else this.#close();
    this.#state.example = example;
  }

  #replaceSettings(spec, origin, table = this.#state.table) {
    const [entries, { example }] = [entriesOf(this.#form), this.#state];
    const wasOwn = !alike({ ...entries, sheet: "" }, this.#blank) && !alike(entries, example);
    fillSpec(this.#form, spec, this.#blank);
    const changed = wasOwn && !alike(entries, entriesOf(this.#form));
    Object.assign(this.#state, { origin, earlier: changed ? { entries, table } : null });
    for (const details of this.#form.querySelectorAll(".more, #reading-options")) {
      details.open = !alike({ ...this.#blank, ...entriesOf(details) }, this.#blank);
    }
  }

  #clear() {
    const sheet = !this.#part("sheet-field").hidden && this.#part("sheet").value;
    this.#replaceSettings(sheet ? { sheet } : {}, "The settings are cleared.");
    this.#onChange();
  }

  #accept(change) {
    try {
      changeSpec(this.#form, change);
      this.#onChange();
    } catch (error) {
      this.#showFault(error, true);
    }
  }

  #onChange() {
    this.#stopReading();
    this.#refresh();
    if (!this.#state.table) return;
    this.#preview.outdate("updating");
    this.#timer = setTimeout(() => this.#read(), TYPING_MILLISECONDS);
  }

  /** Bring the page, and what a reload would find, in line with the entries. */
  #refresh() {
    const [entries, { table, origin, earlier }] = [entriesOf(this.#form), this.#state];
    const isBlank = alike({ ...entries, sheet: "" }, this.#blank);
    showApplicable(this.#form);
    markFurtherSettings(this.#form);
    this.#missing.show();
    showChosenFile(this.#part("table"), table?.name ?? null);
    this.#part("settings").hidden = this.#part("reading-options").hidden = !table && isBlank;
    this.#part("clear").hidden = isBlank;
    this.#part("origin").hidden = !origin;
    this.#part("origin").firstChild.textContent = origin;
    this.#part("undo").hidden = !earlier;
    remember("draft", { ...this.#state, entries });
  }

  #stopReading() {
    this.#reading.abort();
    clearTimeout(this.#timer);
    return (this.#reading = new AbortController()).signal;
  }

  #close(message = "Choose a table to see its columns here.") {
    this.#state.table = null;
    this.#part("sheet-field").hidden = true;
    this.#missing.offer([]);
    this.#preview.showMessage(message);
    this.#clearFault();
    this.#refresh();
    this.#stopReading();
    this.#opening = null;
  }

  async #open(fetchTable) {
    if (alike(entriesOf(this.#form), this.#state.example)) this.#replaceSettings({}, null);
    const before = this.#state.table;
    this.#close("Reading the table…");
    // Typing must not call off the upload, but another table does.
    const opening = (this.#opening = Symbol());
    try {
      const { table, spec } = await fetchTable();
      if (opening !== this.#opening) return;
      if (spec) this.#replaceSettings(spec, "These are the example's settings.", before);
      if (spec) this.#state.example = entriesOf(this.#form);
      this.#state.table = table;
      this.#part("sheet-field").hidden = !this.#part("sheet").value;
      this.#refresh();
      await this.#read();
    } catch (error) {
      if (opening !== this.#opening) return;
      this.#preview.showMessage("The file could not be read.");
      this.#showFault(Object.assign(error, { field: "table" }));
    }
    await this.listUploads();
  }

  async #read() {
    const signal = this.#stopReading();
    const path = `v1/datasets/${this.#state.table.id}/preview`;
    const { spec, fault } = this.#readableSpec();
    try {
      const read = await json(path, { body: spec, signal, slow: true });
      this.#offerSheets(read);
      if (!fault && !alike(spec, this.#readableSpec().spec)) return this.#read();
      this.#clearFault();
      this.#missing.offer(read.columns);
      this.#refresh();
      this.#preview.show(read);
      if (fault || this.#missing.names.length) this.#preview.outdate("behind");
      if (fault || (read.error && (read.error.field === "sheet" || !this.#missing.names.length)))
        this.#showFault(fault ?? read.error);
      else if (this.#missing.names.length) this.#pointTo(this.#missingMessage());
    } catch (error) {
      if (signal.aborted) return;
      if (error.status === 404) this.#close();
      else this.#preview.outdate("behind");
      this.#showFault(Object.assign(error, { field: error.field ?? "table" }));
    }
  }

  /** While an entry makes no sense, the table can still be read for its columns. */
  #readableSpec() {
    try {
      return { spec: readSpec(this.#form) };
    } catch (fault) {
      const sheet = !this.#part("sheet-field").hidden && this.#part("sheet").value;
      const transpose = this.#part("transpose").checked;
      return { fault, spec: { ...(sheet && { sheet }), ...(transpose && { transpose }) } };
    }
  }

  /** The sheet that is shown is the one that is used, and a chosen one is never exchanged. */
  #offerSheets({ sheets, sheet }) {
    const select = this.#part("sheet");
    const chosen = select.value || (sheets.length > 1 ? sheet : "");
    const option = (name) =>
      h("option", { value: name }, sheets.includes(name) ? name : `${name} (not in this file)`);
    select.replaceChildren(...[...new Set([...sheets, chosen])].filter(Boolean).map(option));
    select.value = chosen;
    this.#part("sheet-field").hidden = !chosen || !sheets.length;
  }

  #missingMessage() {
    return `This table has no column “${this.#missing.names[0]}”. Replace it, or forget it.`;
  }

  #clearFault() {
    clearErrors(this.#form);
    this.#pointTo("");
  }

  #showFault(fault, takeFocus = false) {
    this.#pointTo(showError(this.#form, fault, takeFocus));
  }

  /** The Start button is always on screen, and so is the fault that stands in its way. */
  #pointTo(message) {
    Object.assign(this.#part("fault"), { textContent: message, hidden: !message });
    this.#faultInView.disconnect();
    if (message) this.#faultInView.observe(this.#form.querySelector("[role=alert]"));
  }

  #goToFault() {
    this.#form.querySelector("[role=alert]")?.scrollIntoView({ block: "center" });
  }

  async #start() {
    if (this.#state.table && this.#preview.isBehind) await this.#read();
    if (!this.#state.table) throw new Problem("Choose a table.", "table");
    if (this.#missing.names.length) return this.#goToFault();
    this.#clearFault();
    const spec = readSpec(this.#form);
    checkComplete(this.#form, spec);
    const body = { ...spec, dataset: this.#state.table.id };
    if (!alike(body, this.#state.unanswered?.body))
      this.#state.unanswered = { body, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    this.#refresh();
    const headers = { "Idempotency-Key": this.#state.unanswered.key };
    const job = await json("v1/jobs", { body, headers, slow: true }).catch((error) => {
      if (error.isPassing) error.message += " Press Start again: it will not make a second job.";
      throw error;
    });
    Object.assign(this.#state, { unanswered: null, origin: null, earlier: null });
    this.#refresh();
    location.assign(`#/jobs/${job.id}`);
  }
}

const upload = (file) => json("v1/datasets", { body: formWithTable(file), slow: true });

async function example() {
  const { csv, spec } = await json("views/example", { slow: true });
  return { table: await upload(new File([csv], "simulated-dissolution.csv")), spec };
}
