// Requests to the server. Paths are relative, so the dashboard works under any prefix.

import { currentToken, replaceToken } from "./token.js";

/** A fault that is worded for the user. `status` is 0 if the server did not answer. */
export class Problem extends Error {
  constructor(message, field = null, status = 422) {
    super(message);
    Object.assign(this, { field, status });
  }
}

/** `body` is sent as a form if it is one, and otherwise as JSON. */
export async function request(path, { body, method = body ? "POST" : "GET", signal } = {}) {
  const token = await currentToken();
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const isJson = body && !(body instanceof FormData);
  if (isJson) headers["Content-Type"] = "application/json";
  const sent = { method, headers, signal, body: isJson ? JSON.stringify(body) : body };
  const response = await fetch(path, sent).catch((error) => {
    throw signal?.aborted ? error : new Problem("The server does not answer.", null, 0);
  });
  if (response.status === 401) {
    await replaceToken(token);
    return request(path, { body, method, signal });
  }
  if (response.ok) return response;
  const { detail, field } = await response.json().catch(() => ({}));
  throw new Problem(detail ?? `The server answered ${response.status}.`, field, response.status);
}

export const json = async (path, options) => (await request(path, options)).json();
export const html = async (path, options) => (await request(path, options)).text();

/** A plain link could not carry the token. */
export async function download(path, name, options) {
  const href = URL.createObjectURL(await (await request(path, options)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function formWithTable(file) {
  const limit = Number(document.body.dataset.maxUploadMb);
  if (file.size > limit * 1e6) {
    throw new Problem(`${file.name} is larger than this server's limit of ${limit} MB.`, "table");
  }
  const form = new FormData();
  form.set("table", file);
  return form;
}
