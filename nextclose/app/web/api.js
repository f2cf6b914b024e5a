// The public API, and nothing else. A refusal is thrown as its problem reply: {code, detail, values}.

import { t } from "./words.js";

const replies = new Map(); // of the page that is shown, so that sorting it or changing its language needs no server
let asking = null, declined = false;

export function forgetReplies() {
  replies.clear();
  declined = false;
}

/** Requests that are refused at the same time share one dialog. */
export function askForKey(wasWrong) {
  const dialog = document.getElementById("key-dialog");
  asking ??= new Promise((resolve) => {
    document.getElementById("key-help").textContent = t(wasWrong ? "keyWrong" : "keyHelp");
    dialog.returnValue = "";
    dialog.addEventListener("close", () => {
      const input = document.getElementById("key");
      if (dialog.returnValue) sessionStorage.setItem("key", input.value.trim());
      [input.value, asking, declined] = ["", null, !dialog.returnValue];
      resolve(!declined);
    }, { once: true });
    dialog.showModal();
  });
  return asking;
}

/** A `quiet` request never asks for a key. */
async function call(path, { quiet, read = "json", ...options } = {}) {
  const key = sessionStorage.getItem("key");
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  let reply, body;
  try {
    reply = await fetch(`v1/${path}`, { ...options, headers });
    body = await reply[reply.ok ? read : "json"]();
  } catch {
    throw { code: "unreachable" };
  }
  const hasNewKey = async () => key !== sessionStorage.getItem("key") || (!quiet && !declined && (await askForKey(Boolean(key))));
  if (reply.status === 401 && (await hasNewKey())) return call(path, { quiet, read, ...options });
  if (!reply.ok) throw body;
  return body;
}

function once(key, ask) {
  if (!replies.has(key)) {
    replies.set(key, ask());
    replies.get(key).catch(() => replies.delete(key));
  }
  return replies.get(key);
}

const given = (fields) => Object.entries(fields).filter(([, value]) => value);

const address = (path, fields) => `${path}?${new URLSearchParams(given(fields))}`;

export const get = (path, fields = {}) => once(address(path, fields), () => call(address(path, fields)));

export const getQuietly = (path, fields) => call(address(path, fields), { quiet: true });

export const getCsv = (path, fields) => call(address(path, { ...fields, format: "csv" }), { read: "text" });

export function post(path, fields) {
  const body = JSON.stringify(Object.fromEntries(given(fields)));
  return once(path + body, () => call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body }));
}

export async function upload(path, file, fields = {}) {
  const body = new FormData();
  for (const [name, value] of given({ ...fields, file })) body.append(name, value);
  const send = async () => {
    // A browser refuses to read a file that has changed since it was opened.
    await file.slice(0, 1).arrayBuffer().catch(() => Promise.reject({ code: "file_changed" }));
    return call(path, { method: "POST", body });
  };
  return once(address(path, { ...fields, name: file.name, saved: file.lastModified }), send);
}
