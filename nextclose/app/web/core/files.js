// Files that the user opens or drops: holdings on the page of their stocks, and prices anywhere else.

import { current, go } from "./address.js";
import { redraw } from "./drawing.js";

const priceFiles = new Map(); // by name, for as long as the page lives
let holdings = null, openings = 0;

/** Each is {file, opening}, and `opening` tells a file from the same one opened again. */
export const priceFile = (name) => priceFiles.get(name);

export const holdingsFile = () => holdings;

export function closeHoldingsFile() {
  holdings = null;
  redraw();
}

export function openAsHoldings(name) {
  holdings = priceFiles.get(name);
  go({ view: "watchlist" });
}

export function openFile(file) {
  if (!file) return;
  const state = current(), opened = { file, opening: ++openings };
  if (state.view === "watchlist") holdings = opened;
  else priceFiles.set(file.name, opened);
  if (state.view === "watchlist" || state.file === file.name) redraw();
  else go({ file: file.name });
}

export const chooseFile = () => document.getElementById("file").click();

for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", name === "dragover");
    if (name === "drop") openFile(event.dataTransfer.files[0]);
  });
}
