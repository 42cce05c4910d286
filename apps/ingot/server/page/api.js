// The server's OpenAI API. Paths are relative, so the page also works under a proxy's prefix.

import { askForKey, authorization } from "./key.js";

/**
 * @typedef {object} Chunk
 * @property {{delta?: {content?: string, reasoning_content?: string}, finish_reason?: string}[]} [choices]
 * @property {{completion_tokens: number}} [usage]
 * @property {{predicted_per_second: number}} [timings]
 * @property {{message: string}} [error]
 */

const CONNECTION_LOST = "The connection was lost before the reply ended.";

/** @param {string} message @returns {never} */
function fail(message) {
  throw new Error(message);
}

/** Throws an error that is written for the user. @param {string} path @param {RequestInit} options */
async function request(path, options = {}) {
  for (;;) {
    const headers = { ...options.headers, ...authorization() };
    const response = await fetch(path, { ...options, headers }).catch(() =>
      fail("The server cannot be reached. Is it still running?"),
    );
    if (response.ok) return response;
    if (response.status === 401 && (await askForKey())) continue;
    const body = await response.json().catch(() => null); // A proxy's errors are not JSON.
    fail(body?.error?.message || `The server answered ${`${response.status} ${response.statusText}`.trim()}.`);
  }
}

/** The data of each server-sent event, which in this API is one line. @param {Response} response */
async function* events(response) {
  const reader = (response.body ?? fail(CONNECTION_LOST)).pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { done, value } = await reader.read().catch(() => fail(CONNECTION_LOST));
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data:")) yield line.slice("data:".length).trim();
  }
}

/** The first one writes, and its adapters have a parent. @returns {Promise<{id: string, parent?: string}[]>} */
export async function listModels() {
  const response = await request("v1/models");
  return (await response.json()).data;
}

/** @param {object} fields @param {AbortSignal} signal @returns {AsyncGenerator<Chunk>} */
export async function* streamChat(fields, signal) {
  const body = JSON.stringify({ ...fields, stream: true, stream_options: { include_usage: true } });
  const headers = { "Content-Type": "application/json" };
  for await (const data of events(await request("v1/chat/completions", { method: "POST", headers, body, signal }))) {
    if (data === "[DONE]") return;
    /** @type {Chunk} */
    const chunk = JSON.parse(data);
    if (chunk.error) fail(chunk.error.message);
    yield chunk;
  }
  fail(CONNECTION_LOST);
}
