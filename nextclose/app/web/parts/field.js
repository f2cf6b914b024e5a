// A text field that keeps what is being typed, whatever is drawn meanwhile, and says when it cannot be read.

import { h, useEvents, useLayoutEffect, useRef, useState } from "../core/dom.js";

/**
 * `read(text)` gives what `onValue` takes, or undefined for `complaint` to be shown. Text counts on Enter, and when the
 * field or the page is left. An `eager` field also counts at each key.
 */
export function Field({ value, read, onValue, complaint, eager, ...attributes }) {
  const input = useRef(), draft = useRef(null), [, setShown] = useState(null), [isWrong, setWrong] = useState(false);
  const hold = (text) => setShown((draft.current = text));
  function settle() {
    if (draft.current === null) return;
    const found = read(draft.current.trim());
    setWrong(found === undefined);
    if (found === undefined) return;
    hold(null);
    onValue(found);
  }
  function type({ target }) {
    hold(target.value);
    const found = read(target.value.trim());
    if (found !== undefined) setWrong(false);
    if (found !== undefined && eager) onValue(found);
  }
  function press({ key, isComposing }) {
    if (key === "Enter" && !isComposing) settle();
    if (key === "Escape") [hold, setWrong].forEach((set) => set(null));
  }
  useEvents(["pagehide", "visibilitychange"], settle);
  // A new value would put the caret at its end, and the next key would add to it.
  useLayoutEffect(() => void (draft.current === null && document.activeElement === input.current && input.current.select()), [value]);
  const events = { onInput: type, onBlur: settle, onKeyDown: press };
  return h(
    "span.field",
    {},
    h("input", { ref: input, value: draft.current ?? value, autocomplete: "off", "aria-invalid": isWrong || undefined, ...events, ...attributes }),
    isWrong && h("small.complaint", { role: "alert" }, complaint),
  );
}
