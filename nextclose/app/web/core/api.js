// The public API, and nothing else. A refusal is thrown as its problem reply: {code, detail, values}.

import { apiKey, askForKey } from "./key.js";

const LONGEST_WAIT_MS = 120_000; // a connection that died while the machine slept would never answer

/** A `quiet` request never asks for a key. */
async function call(path, { quiet, read = "json", ...options } = {}) {
  const key = apiKey(), headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  let reply, body;
  try {
    reply = await fetch(`v1/${path}`, { ...options, headers, cache: "no-cache", signal: AbortSignal.timeout(LONGEST_WAIT_MS) });
    body = await reply[reply.ok ? read : "json"]();
  } catch {
    throw { code: "unreachable" };
  }
  if (reply.status === 401 && (key !== apiKey() || (!quiet && (await askForKey())))) return call(path, { quiet, read, ...options });
  if (!reply.ok) throw body;
  return body;
}

const given = (fields) => Object.entries(fields).filter(([, value]) => (value ?? "") !== "");

export const get = (path, fields = {}, options = {}) => call(`${path}?${new URLSearchParams(given(fields))}`, options);

export const getCsv = (path, fields) => get(path, { ...fields, format: "csv" }, { read: "text" });

export const post = (path, fields) =>
  call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(Object.fromEntries(given(fields))) });

export async function upload(path, file, fields = {}) {
  const body = new FormData();
  for (const [name, value] of given({ ...fields, file })) body.append(name, value);
  // A browser refuses to read a file that has changed since it was opened.
  await file.slice(0, 1).arrayBuffer().catch(() => Promise.reject({ code: "file_changed" }));
  return call(path, { method: "POST", body });
}

/** The reply, or else {problem}. */
export const attempt = async (request) => {
  try {
    return await request;
  } catch (problem) {
    return { problem };
  }
};
