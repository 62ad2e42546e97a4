// Requests to the server. Paths are relative, so the dashboard works under any prefix.

import { clearBanner, showBanner } from "./banner.js";
import { currentToken, replaceToken } from "./token.js";

const QUICK_MILLISECONDS = 6000;
const SLOW_MILLISECONDS = 600_000;
const SAVING_MILLISECONDS = 60_000;

export const RETRY_MILLISECONDS = 1000;
export const NO_ANSWER = "The server does not answer.";

/** A fault that is worded for the user. `status` is 0 if the server did not answer. */
export class Problem extends Error {
  constructor(message, field = null, status = 422) {
    super(message);
    Object.assign(this, { field, status });
  }

  /** Whether the same request may well succeed later. */
  get isPassing() {
    return [0, 502, 503, 504].includes(this.status);
  }
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Return the whole answer, as a Blob. `body` is sent as a form if it is one, and otherwise as JSON.
 * A `slow` request is one on which the server may have minutes of work.
 */
async function request(path, options = {}) {
  const token = await currentToken();
  const ended = new AbortController();
  if (options.slow) warnIfFrozen(ended.signal);
  const { status, ok, content } = await exchange(path, token, options).finally(() => ended.abort());
  if (status === 401) {
    await replaceToken(token);
    return request(path, options);
  }
  clearBanner(NO_ANSWER);
  if (ok) return content;
  const { detail, field } = await new Response(content).json().catch(() => ({}));
  throw new Problem(detail ?? `The server answered ${status}.`, field, status);
}

async function exchange(path, token, { body, method, headers, signal, slow }) {
  const isJson = body && !(body instanceof FormData);
  const timeout = AbortSignal.timeout(slow ? SLOW_MILLISECONDS : QUICK_MILLISECONDS);
  try {
    const response = await fetch(path, {
      method: method ?? (body ? "POST" : "GET"),
      headers: {
        ...headers,
        ...(token && { Authorization: `Bearer ${token}` }),
        ...(isJson && { "Content-Type": "application/json" }),
      },
      body: isJson ? JSON.stringify(body) : body,
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
    return { status: response.status, ok: response.ok, content: await response.blob() };
  } catch (error) {
    throw signal?.aborted ? error : new Problem(NO_ANSWER, null, 0);
  }
}

/** A long wait may be work, or a server that has stopped. Only a second request can tell. */
async function warnIfFrozen(ended) {
  ended.addEventListener("abort", () => showBanner(null, ended));
  for (await pause(QUICK_MILLISECONDS / 2); !ended.aborted; await pause(QUICK_MILLISECONDS / 2)) {
    const answers = await exchange("healthz", null, { signal: ended }).catch(() => false);
    if (!ended.aborted) showBanner(answers ? null : `${NO_ANSWER} Still waiting for it.`, ended);
  }
}

export const html = async (path, options) => (await request(path, options)).text();

export async function json(path, options) {
  const answer = JSON.parse(await html(path, options));
  options?.signal?.throwIfAborted();
  return answer;
}

/** Send an order that is safe to repeat until the server has it, on whichever page the user is. */
export async function insist(path, method, notYet) {
  const holdTab = (event) => event.preventDefault();
  try {
    for (; ; await pause(RETRY_MILLISECONDS)) {
      try {
        return await request(path, { method });
      } catch (error) {
        if (error.status === 404) return; // what it was about is gone
        if (!error.isPassing) throw error;
        addEventListener("beforeunload", holdTab);
        showBanner(`${notYet}. Keep this tab open, and it will be once the server is back.`, path);
      }
    }
  } finally {
    removeEventListener("beforeunload", holdTab);
    showBanner(null, path);
  }
}

/** A plain link could not carry the token. */
export async function download(path, name, options) {
  const href = URL.createObjectURL(await request(path, { ...options, slow: true }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MILLISECONDS);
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
