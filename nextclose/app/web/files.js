// Files that the user opens or drops: holdings on the page of their stocks, and prices anywhere else.

import { current, go, refresh } from "./address.js";

export const priceFiles = new Map(); // by name, for as long as the page lives
let holdings = null;

export const chooseFile = () => document.getElementById("file").click();

/** The holdings file that is waiting to be read, once. */
export function takeHoldingsFile() {
  const file = holdings;
  holdings = null;
  return file;
}

export function openAsHoldings(name) {
  holdings = priceFiles.get(name);
  go({ view: "watchlist" });
}

function open(file) {
  if (!file) return;
  const state = current();
  if (state.view === "watchlist") holdings = file;
  else priceFiles.set(file.name, file);
  if (state.view === "watchlist" || state.file === file.name) refresh();
  else go({ file: file.name });
}

export function setUpFiles() {
  const picker = document.getElementById("file");
  document.getElementById("open").addEventListener("click", chooseFile);
  picker.addEventListener("change", () => {
    open(picker.files[0]);
    picker.value = "";
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      event.preventDefault();
      document.body.classList.toggle("dropping", name === "dragover");
      if (name === "drop") open(event.dataTransfer.files[0]);
    });
  }
}
