// The job that is being set up: a table and a spec. No file, visit or reload takes a choice out.

import { Problem, RETRY_MILLISECONDS, json } from "../api.js";
import { whileBusy } from "../banner.js";
import { fromTemplate, h, onClick } from "../dom.js";
import { recall, remember } from "../memory.js";
import { readControl } from "./controls.js";
import { clearErrors, showChosenFile, showError } from "./fields.js";
import { MissingColumns } from "./missing-columns.js";
import { Preview } from "./preview.js";
import {
  changeSpec,
  checkComplete,
  draftSpec,
  fillSpec,
  markFurtherSettings,
  readSpec,
  showApplicable,
} from "./spec.js";
import { connectUploads, upload } from "./uploads.js";

const TYPING_MILLISECONDS = 250;
const START_BAR_PIXELS = 150;

const alike = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const isUntouched = ({ sheet, ...spec }) => alike(spec, { kind: "select" });

export class Draft {
  element = h("div", {}, fromTemplate("new-job-page"));
  #form = this.element.querySelector("form");
  #preview = new Preview(this.#part("preview"), (change) => this.#accept(change));
  #missing = new MissingColumns(this.#form);
  #reading = new AbortController();
  #faultInView = new IntersectionObserver(
    (seen) => this.#part("fault").classList.toggle("in-view", seen.at(-1).isIntersecting),
    { rootMargin: `0px 0px -${START_BAR_PIXELS}px` },
  );
  #timer = null;
  #opening = null;
  #state = {
    table: null,
    // The example's settings are not the user's until they are edited, so they go with its table.
    isExample: false,
    // The table and spec before they were last replaced as a whole, and why they were.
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
    if (kept?.spec) this.#resume(kept);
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

  #resume({ spec, table, isExample, ...state }) {
    fillSpec(this.#form, spec);
    this.#state = { earlier: null, origin: null, ...state };
    if (table) this.#open(async () => ({ table }));
    else this.#close();
    this.#state.isExample = isExample;
  }

  #replaceSettings(spec, origin, table = this.#state.table) {
    const before = draftSpec(this.#form);
    fillSpec(this.#form, spec);
    if (!this.#state.isExample) {
      const isLost = !isUntouched(before) && !alike(before, draftSpec(this.#form));
      this.#state.earlier = isLost ? { spec: before, table } : null;
    }
    Object.assign(this.#state, { origin, isExample: false });
  }

  #clear() {
    const { sheet } = draftSpec(this.#form);
    this.#replaceSettings({ sheet }, "The settings are cleared.");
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
    this.#state.isExample = false;
    this.#stopReading();
    this.#refresh();
    if (!this.#state.table) return;
    this.#preview.outdate("updating");
    this.#timer = setTimeout(() => this.#read(), TYPING_MILLISECONDS);
  }

  /** Bring the page, and what a reload would find, in line with the form. */
  #refresh() {
    showApplicable(this.#form);
    const [spec, { table, origin, earlier }] = [draftSpec(this.#form), this.#state];
    const isBlank = isUntouched(spec);
    markFurtherSettings(this.#form);
    this.#missing.show();
    showChosenFile(this.#part("table"), table?.name ?? null);
    this.#part("settings").hidden = this.#part("reading-options").hidden = !table && isBlank;
    this.#part("clear").hidden = isBlank;
    this.#part("origin").hidden = !origin;
    this.#part("origin").firstChild.textContent = origin;
    this.#part("undo").hidden = !earlier;
    remember("draft", { ...this.#state, spec });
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
    if (this.#state.isExample && fetchTable !== example) {
      this.#replaceSettings(this.#state.earlier?.spec ?? {}, null);
      this.#state.earlier = null;
    }
    const before = this.#state.table;
    this.#close("Reading the table…");
    // Typing must not call off the upload, but another table does.
    const opening = (this.#opening = Symbol());
    try {
      const { table, spec } = await fetchTable();
      if (opening !== this.#opening) return;
      if (spec) this.#replaceSettings(spec, "These are the example's settings.", before);
      this.#state.isExample ||= Boolean(spec);
      this.#state.table = table;
      this.#offerSheets();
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
      this.#state.table.sheets = read.sheets;
      this.#offerSheets(read);
      if (!fault && !alike(spec, this.#readableSpec().spec)) return this.#read();
      this.#clearFault();
      this.#missing.offer(read.columns);
      this.#refresh();
      this.#preview.show(read);
      const classes = read.data?.classes.flat() ?? [];
      this.#part("classes").replaceChildren(...classes.map((value) => h("option", { value })));
      if (fault || this.#missing.names.length) this.#preview.outdate("behind");
      if (fault || (read.error && (read.error.field === "sheet" || !this.#missing.names.length)))
        this.#showFault(fault ?? read.error);
      else if (this.#missing.names.length) this.#pointTo(this.#missingMessage());
    } catch (error) {
      if (signal.aborted) return;
      if (error.status === 404) this.#close();
      else this.#preview.outdate("behind");
      this.#showFault(Object.assign(error, { field: error.field ?? "table" }));
      if (error.isPassing) this.#timer = setTimeout(() => this.#read(), RETRY_MILLISECONDS);
    }
  }

  /** While an entry makes no sense, the table can still be read for its columns. */
  #readableSpec() {
    try {
      return { spec: readSpec(this.#form) };
    } catch (fault) {
      const sheet = !this.#part("sheet-field").hidden && readControl(this.#part("sheet"));
      const transpose = this.#part("transpose").checked;
      return { fault, spec: { ...(sheet && { sheet }), ...(transpose && { transpose }) } };
    }
  }

  /**
   * A chosen sheet is never exchanged. A workbook's only sheet counts as chosen, since its next
   * version may have others. Until the file has been `read`, a chosen sheet is asked for.
   */
  #offerSheets(read) {
    const [select, { sheets }] = [this.#part("sheet"), this.#state.table];
    let chosen = readControl(select);
    const wasRead = read?.sheets.length > 1 && read.error?.field !== "sheet";
    if (read?.sheet && (chosen === "" || wasRead)) chosen = read.sheet;
    const option = (name) => {
      const isThere = !sheets || sheets.includes(name);
      return h(
        "option",
        { value: JSON.stringify(name) },
        name + (isThere ? "" : " (not in this file)"),
      );
    };
    const names = [...new Set([...(sheets ?? []), chosen])].filter((name) => name !== "");
    select.replaceChildren(...names.map(option));
    select.value = JSON.stringify(chosen);
    this.#part("sheet-field").hidden = chosen === "" || sheets?.length < 2;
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
    const body = { ...spec, dataset: this.#state.table.id, name: this.#state.table.name };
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

async function example() {
  const { csv, spec } = await json("views/example", { slow: true });
  return { table: await upload(new File([csv], "simulated-dissolution.csv")), spec };
}
