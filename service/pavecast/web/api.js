// Calls the public API. Paths are relative, so the page works under a proxy's prefix too.

import { askForKey, storedKey } from "./key.js";

const JSON_TYPE = "application/json";

/** A refusal in words for the user. `problems` holds `{ field, message }` for each field at fault. */
export class Refusal extends Error {
  constructor(message, problems = [], reading = null) {
    super(message);
    this.reading = reading;
    this.problems = problems;
  }
}

/** Like `fetch`, but it asks for a key when the service wants one. */
export async function send(path, init = {}) {
  for (;;) {
    const key = storedKey();
    const headers = { ...init.headers, ...(key && { authorization: `Bearer ${key}` }) };
    const response = await fetch(path, { ...init, headers }).catch(() => {
      throw new Refusal("The service did not answer. Check that it is running, then try again.");
    });
    if (response.status !== 401) return response;
    if (key === storedKey() && !(await askForKey())) throw new Refusal("This service needs an API key.");
  }
}

async function accepted(path, init) {
  const response = await send(path, init);
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const problem = await response.json().catch(() => ({}));
  const message = problem.detail ?? `The service answered with status ${response.status}.`;
  throw new Refusal(message, problem.errors, problem.reading);
}

export const get = async (path, signal) => (await accepted(path, { signal })).json();

export const getBlob = async (path) => (await accepted(path)).blob();

export const modelPath = (name) => `v1/models/${encodeURIComponent(name)}`;

export async function post(card, job, request, signal) {
  const init = {
    method: "POST",
    headers: { "content-type": JSON_TYPE },
    body: JSON.stringify(request),
    signal,
  };
  return (await accepted(`${modelPath(card.name)}/${job}`, init)).json();
}

/** Sends blobs by the names of their tables. An option that is a list is repeated in the query. */
export function postFiles(card, job, tables, options, { accept = JSON_TYPE, signal }) {
  const pairs = Object.entries(options).flatMap(([name, given]) =>
    [given].flat().map((value) => [name, value]),
  );
  const body = new FormData();
  for (const [name, blob] of Object.entries(tables)) body.append(name, blob, name);
  const path = `${modelPath(card.name)}/${job}?${new URLSearchParams(pairs)}`;
  return accepted(path, { method: "POST", headers: { accept }, body, signal });
}
