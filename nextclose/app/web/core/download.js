// Tables as CSV files.

import { h, useState } from "./dom.js";
import { problemText } from "./explain.js";
import { t } from "./words.js";

function field(value) {
  if (typeof value !== "string") return value ?? "";
  const inert = /^\s*[=+\-@]/.test(value) ? `'${value}` : value; // a spreadsheet would run it as a formula
  return /[",\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

export const csv = (rows) => [Object.keys(rows[0]), ...rows.map(Object.values)].map((cells) => `${cells.map(field)}\r\n`).join("");

/** `text` gives the file's content, or a promise of it. */
export function DownloadButton({ name, text, word = "download" }) {
  const [problem, setProblem] = useState(null);
  async function save({ target }) {
    if (target.closest("[aria-busy]")) return; // what is shown is about to be replaced
    try {
      // With a byte-order mark, Excel reads Korean names as UTF-8.
      const href = URL.createObjectURL(new Blob(["\ufeff", await text()], { type: "text/csv" }));
      Object.assign(document.createElement("a"), { href, download: `${name}.csv` }).click();
      URL.revokeObjectURL(href);
      setProblem(null);
    } catch (refusal) {
      setProblem(refusal);
    }
  }
  return [h("button", { onClick: save }, t(word)), problem && h("p.notice", { role: "alert" }, problemText(problem))];
}
