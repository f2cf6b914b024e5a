// The list's edits in words: the last one as a toast on any page, and all of them under a fold.

import { h, once, useLayoutEffect, useState } from "../core/dom.js";
import { clockTime } from "../core/format.js";
import { t } from "../core/words.js";
import { canToggle, edits, lastOwnEdit, toggle } from "./list.js";

const TOAST_MS = 8000;

const described = ({ word, values }) => t(word, values);

const toggleButton = (edit) => h("button", { disabled: !canToggle(edit), onClick: once(() => toggle(edit.id)) }, t(edit.isUndone ? "redo" : "undo"));

export function UndoButton() {
  const last = edits().find((edit) => !edit.isUndone && canToggle(edit));
  return h("button", { id: "undo", disabled: !last, title: last && described(last), onClick: () => toggle(last.id) }, `↶ ${t("undo")}`);
}

export function Toast() {
  const { edit, time, kept } = lastOwnEdit() ?? {}, [over, setOver] = useState(null);
  useLayoutEffect(() => {
    const timer = setTimeout(() => setOver(time), TOAST_MS);
    return () => clearTimeout(timer);
  }, [time]);
  // A typed amount shows in its own field, and the toast would cover the next one.
  if (!edit || over === time || (edit.word === "amountChanged" && kept === undefined)) return null;
  const text = [edit.isUndone ? t("undone", { edit: described(edit) }) : described(edit), kept > 0 && t("laterEditsKept", { count: kept })];
  return h("div.toast.row.spread", { role: "status" }, h("span", {}, text.filter(Boolean).join(" ")), toggleButton(edit));
}

export function History() {
  const [isOpen, setOpen] = useState(false);
  const line = (edit) => h("li.row.spread", { key: edit.id }, h(edit.isUndone ? "s" : "span", {}, h("small", {}, clockTime(edit.time)), ` ${described(edit)}`), toggleButton(edit));
  return edits().length > 0 && h(
    "details",
    { id: "edits", onToggle: ({ target }) => setOpen(target.open) },
    h("summary", {}, t("editHistory")),
    isOpen && [h("p.soft", {}, t("editHistoryText")), h("ul.edits", {}, edits().map(line))],
  );
}
