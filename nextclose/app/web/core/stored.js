// What this browser keeps, for all its tabs.

import { redraw } from "./drawing.js";

const unsaved = new Map(); // what the browser has refused to store, for as long as the page lives
const parsed = new Map();

export function stored(name, otherwise) {
  if (unsaved.has(name)) return unsaved.get(name) ?? otherwise;
  try {
    const text = localStorage.getItem(`nextclose.${name}`);
    if (parsed.get(name)?.text !== text) parsed.set(name, { text, value: JSON.parse(text) });
    return parsed.get(name).value ?? otherwise;
  } catch {
    return otherwise;
  }
}

/** Undefined removes it. */
export function store(name, value) {
  try {
    if (value === undefined) localStorage.removeItem(`nextclose.${name}`);
    else localStorage.setItem(`nextclose.${name}`, JSON.stringify(value));
    unsaved.delete(name);
  } catch {
    unsaved.set(name, value);
  }
  redraw();
}

export const isSaved = (name) => !unsaved.has(name);

addEventListener("storage", redraw); // another tab's change
