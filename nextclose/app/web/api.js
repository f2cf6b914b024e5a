// The public API, and nothing else. A refusal is thrown as its problem reply: {code, detail}.

import { t } from "./words.js";

let asking = null;

/** Requests that are refused at the same time share one dialog. */
function askForKey(wasWrong) {
  const dialog = document.getElementById("key-dialog");
  asking ??= new Promise((resolve) => {
    document.getElementById("key-help").textContent = t(wasWrong ? "keyWrong" : "keyHelp");
    dialog.returnValue = "";
    dialog.addEventListener("close", () => {
      const input = document.getElementById("key");
      if (dialog.returnValue) sessionStorage.setItem("key", input.value.trim());
      input.value = "";
      asking = null;
      resolve(Boolean(dialog.returnValue));
    }, { once: true });
    dialog.showModal();
  });
  return asking;
}

async function call(path, options = {}) {
  const key = sessionStorage.getItem("key");
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  let reply, body;
  try {
    reply = await fetch(`v1/${path}`, { ...options, headers });
    body = await reply.json();
  } catch {
    throw { code: "unreachable" };
  }
  if (reply.status === 401 && (key !== sessionStorage.getItem("key") || (await askForKey(Boolean(key))))) {
    return call(path, options);
  }
  if (!reply.ok) throw body;
  return body;
}

const given = (fields) => Object.entries(fields).filter(([, value]) => value);

export const get = (path, fields = {}) => call(`${path}?${new URLSearchParams(given(fields))}`);

export const post = (path, fields) =>
  call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) });

export function upload(fields) {
  const body = new FormData();
  for (const [name, value] of given(fields)) body.append(name, value);
  return call("forecast/file", { method: "POST", body });
}
