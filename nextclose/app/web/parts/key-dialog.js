// Asks for the API key.

import { h, labelled, useLayoutEffect, useRef } from "../core/dom.js";
import { keyQuestion } from "../core/key.js";
import { t } from "../core/words.js";

export function KeyDialog() {
  const dialog = useRef(), field = useRef(), question = keyQuestion();
  useLayoutEffect(() => {
    if (!question) return;
    dialog.current.returnValue = field.current.value = "";
    dialog.current.showModal();
  }, [question]);
  const answer = () => question.answer(dialog.current.returnValue && field.current.value.trim());
  return question && h("dialog", { ref: dialog, "aria-labelledby": "key-title", onClose: answer }, h(
    "form",
    { method: "dialog" },
    h("h2", { id: "key-title" }, t("keyTitle")),
    h("p", {}, t(question.wasWrong ? "keyWrong" : "keyHelp")),
    h("input", { autocomplete: "username", value: "nextclose", hidden: true }),
    labelled(t("key"), h("input", { ref: field, type: "password", autocomplete: "current-password", pattern: "[ -~]+", required: true })),
    h("button.primary", { value: "given" }, t("continue")),
    h("button", { value: "", formnovalidate: true }, t("cancel")),
  ));
}
