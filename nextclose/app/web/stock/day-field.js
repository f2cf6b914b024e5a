// A date field. Each digit is a change, and most are of a day that is not meant. So typing counts when it stops, and leaves one Back entry.

import { h, useLayoutEffect, useRef } from "../core/dom.js";

const TYPING_PAUSE_MS = 900;

export function DayField({ day, onDay }) {
  const field = useRef(), own = useRef({}).current;
  useLayoutEffect(() => {
    if (day !== own.shown) [field.current.value, own.shown, own.hasMoved] = [day, day, false];
  }, [day]);
  useLayoutEffect(() => () => clearTimeout(own.timer), []);
  function settle() {
    clearTimeout(own.timer);
    const { value, validity } = field.current, isDay = value ? value >= "1900" : !validity.badInput;
    if (!isDay || value === own.shown) return;
    own.shown = value;
    onDay(value, { replace: own.hasMoved });
    own.hasMoved = own.isBeingTyped;
  }
  function press({ key }) {
    own.isBeingTyped = true;
    clearTimeout(own.timer);
    own.timer = setTimeout(settle, key === "Enter" ? 0 : TYPING_PAUSE_MS);
  }
  function leave() {
    if (own.isBeingTyped) settle();
    own.isBeingTyped = own.hasMoved = false;
  }
  return h("input", { id: "as-of", ref: field, type: "date", max: "9999-12-31", onKeyDown: press, onChange: () => own.isBeingTyped || settle(), onBlur: leave, onPointerDown: leave });
}
