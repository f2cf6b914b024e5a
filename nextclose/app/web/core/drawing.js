// When the page is drawn. Whichever module owns a piece of state calls `redraw` after changing it.

import { options } from "../vendor/preact.js";
import { useLayoutEffect, useReducer } from "../vendor/preact-hooks.js";

let drawAgain = () => {}, isPressed = false, heldBack = null;

export const redraw = () => drawAgain();

export function useRedraws() {
  const [, count] = useReducer((times) => times + 1, 0);
  useLayoutEffect(() => void (drawAgain = count), []);
}

// Nothing moves while a button is down. Otherwise a new quote, or the field that the press leaves, could take the click away.
options.debounceRendering = (draw) => queueMicrotask(() => (isPressed ? (heldBack = draw) : draw()));

function release() {
  const draw = heldBack;
  [isPressed, heldBack] = [false, null];
  draw?.();
}

const listen = (names, listener) => names.forEach((name) => addEventListener(name, listener, { capture: true }));
let releasing;
listen(["pointerdown", "mousedown"], () => {
  clearTimeout(releasing);
  isPressed = true;
});
// A list or menu that the press has opened keeps the release to itself, so whatever follows counts as one.
listen(["pointerup", "mouseup", "pointercancel", "pointermove", "dragend", "contextmenu", "input", "keydown", "visibilitychange"], (event) => {
  if (isPressed && !(event.type === "pointermove" && event.buttons)) releasing = setTimeout(release);
});
