// From a file to a started job.

import { formWithTable, json } from "../api.js";
import { whileBusy } from "../banner.js";
import { fromTemplate, h, onClick } from "../dom.js";
import { clearErrors, showChosenFile, showError, showSections } from "../form/fields.js";
import { Preview } from "../form/preview.js";
import { checkComplete, fillSpec, offerColumns, readSpec } from "../form/spec.js";
import { connectUploads } from "../form/uploads.js";

const TYPING_MILLISECONDS = 250;

// It outlives a visit, so that the user can come back and try other settings.
let draft = null;

export async function showNewJob(page) {
  draft ??= new Draft();
  page.append(draft.element);
  await draft.listUploads();
}

class Draft {
  element = h("div", {}, fromTemplate("new-job-page"));
  #form = this.element.querySelector("form");
  #file = this.#form.querySelector("#table");
  #preview = new Preview(this.element.querySelector("#preview"));
  #dataset = null;
  #reading = new AbortController();
  #timer = null;

  constructor() {
    const form = this.#form;
    this.listUploads = connectUploads(form.querySelector("#uploads"), {
      onUse: (dataset) => this.#open(async () => ({ dataset })),
      onDelete: (id) => id === this.#dataset && this.#close(),
    });
    this.#file.addEventListener("change", () => {
      const [file] = this.#file.files;
      this.#file.value = ""; // the same file can be chosen again once it is mended
      if (file) this.#open(async () => ({ dataset: await upload(file) }));
    });
    onClick(form, "#example", () => this.#open(example));
    form.addEventListener("input", ({ target }) => {
      if (target === this.#file) return;
      this.#showSections();
      this.#reading.abort();
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#read(), TYPING_MILLISECONDS);
    });
    // Enter ends an entry. Only the button starts a job.
    form.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && event.target.matches("input:not([type=file])"))
        event.preventDefault();
    });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      whileBusy(
        form.querySelector("#start"),
        () => this.#start(),
        (error) => showError(form, error, true),
      );
    });
  }

  #showSections() {
    const { kind, long } = this.#form.elements;
    showSections(this.#form, [kind.value, long.checked && "long"]);
  }

  #close() {
    this.#reading.abort();
    clearTimeout(this.#timer);
    this.#dataset = null;
    this.#form.querySelector("#settings").hidden = true;
    this.#offerSheets([]);
    this.#preview.showMessage("Choose a table to see its columns here.");
    showChosenFile(this.#file, null);
    clearErrors(this.#form);
  }

  /** The settings stay if the new table has the same targets, as a mended file does. */
  async #open(fetchTable) {
    this.#close();
    const { signal } = (this.#reading = new AbortController());
    this.#preview.showMessage("Reading the table…");
    try {
      const { dataset, spec } = await fetchTable();
      const read = await json(`v1/datasets/${dataset.id}/preview`, { body: {}, signal });
      this.#dataset = dataset.id;
      showChosenFile(this.#file, dataset.name);
      this.#offerSheets(read.sheets, read.sheet);
      offerColumns(this.#form, read.columns);
      if (spec || !this.#form.querySelector("#targets").value.length) fillSpec(this.#form, spec);
      this.#showSections();
      this.#form.querySelector("#settings").hidden = false;
      this.#preview.show(read);
      await this.#read();
    } catch (error) {
      if (signal.aborted) return;
      this.#preview.showMessage("The file could not be read.");
      showError(this.#form, Object.assign(error, { field: "table" }));
    }
    await this.listUploads();
  }

  #offerSheets(sheets, chosen) {
    const options = sheets.map((name) =>
      h("option", { value: name, selected: name === chosen }, name),
    );
    this.#form.elements.sheet.replaceChildren(...options);
    this.#form.querySelector("#sheet-field").hidden = sheets.length < 2;
  }

  async #read() {
    const { signal } = (this.#reading = new AbortController());
    try {
      const body = readSpec(this.#form);
      const read = await json(`v1/datasets/${this.#dataset}/preview`, { body, signal });
      clearErrors(this.#form);
      offerColumns(this.#form, read.columns);
      this.#preview.show(read);
      // Another sheet has other columns, so some choices may just have gone.
      if (JSON.stringify(readSpec(this.#form)) !== JSON.stringify(body)) return this.#read();
      // Before a target is chosen, a fault may only mean that the user is not done yet.
      if (read.error && body.targets) showError(this.#form, read.error);
    } catch (error) {
      if (!signal.aborted) showError(this.#form, error);
    }
  }

  async #start() {
    this.#reading.abort();
    clearTimeout(this.#timer);
    clearErrors(this.#form);
    const spec = readSpec(this.#form);
    checkComplete(this.#form, spec);
    const job = await json("v1/jobs", { body: { ...spec, dataset: this.#dataset } });
    location.assign(`#/jobs/${job.id}`);
  }
}

const upload = (file) => json("v1/datasets", { body: formWithTable(file) });

async function example() {
  const { csv, spec } = await json("views/example");
  return { dataset: await upload(new File([csv], "simulated-dissolution.csv")), spec };
}
