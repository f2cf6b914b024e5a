// Draws whatever the address says, and holds the choices of language, theme and file.

import { current, go, link } from "./address.js";
import { h } from "./dom.js";
import { forecastView } from "./forecast.js";
import { chips, problemCard, samples } from "./problem.js";
import { setUpSearch } from "./search.js";
import { watchlistView } from "./watchlist.js";
import { t } from "./words.js";

const root = document.documentElement;
const view = document.getElementById("view");
const files = new Map(); // by name, for as long as the page lives
let turn = 0;

function welcomeView() {
  return [h(
    "section.card.welcome",
    {},
    h("h1", {}, t("welcomeTitle")),
    h("p.soft", {}, t("welcomeText")),
    h("h3", {}, t("samples")),
    h("div.row", {}, samples()),
    h("h3", {}, t("popular")),
    h("div.row", {}, chips([["005930", "삼성전자"], ["000660", "SK하이닉스"], ["030200", "KT"], ["KS11", "KOSPI"], ["AAPL", "Apple"], ["USD/KRW", "USD/KRW"]])),
  )];
}

async function contentOf(state) {
  try {
    if (state.ticker || files.has(state.file)) return await forecastView(state, files.get(state.file));
    return state.view === "watchlist" ? await watchlistView() : welcomeView();
  } catch (problem) {
    if (problem instanceof Error) console.error(problem);
    return [problemCard(problem)];
  }
}

async function render() {
  const mine = ++turn;
  view.setAttribute("aria-busy", "true");
  if (!view.children.length) view.append(h("p.soft", {}, t("loading")));
  const content = await contentOf(current());
  if (mine !== turn) return; // the user has moved on
  const focused = view.contains(document.activeElement) && document.activeElement.id;
  view.replaceChildren(...content.filter(Boolean));
  view.removeAttribute("aria-busy");
  document.title = [location.search && view.querySelector("h1")?.textContent, "nextclose"].filter(Boolean).join(" · ");
  if (focused) document.getElementById(focused)?.focus();
}

function applyChoices() {
  root.lang = localStorage.getItem("language") ?? (navigator.language.startsWith("ko") ? "ko" : "en");
  root.dataset.theme = localStorage.getItem("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  for (const element of document.querySelectorAll("[data-text]")) element.textContent = t(element.dataset.text);
  for (const element of document.querySelectorAll("[data-label]")) element.setAttribute("aria-label", t(element.dataset.label));
  document.getElementById("query").placeholder = t("search");
  render();
}

function toggle(name, value) {
  document.getElementById(name).addEventListener("click", () => {
    localStorage.setItem(name, value());
    applyChoices();
  });
}

function openFile(file) {
  if (!file) return;
  files.set(file.name, file);
  go(link({ file: file.name }));
}

toggle("language", () => (root.lang === "ko" ? "en" : "ko"));
toggle("theme", () => (root.dataset.theme === "dark" ? "light" : "dark"));

const picker = document.getElementById("file");
document.getElementById("open").addEventListener("click", () => picker.click());
picker.addEventListener("change", () => {
  openFile(picker.files[0]);
  picker.value = "";
});
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", name === "dragover");
    if (name === "drop") openFile(event.dataTransfer.files[0]);
  });
}

addEventListener("click", (event) => {
  const address = event.target.closest?.("a[href^='?']")?.getAttribute("href");
  if (!address || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(address);
});
addEventListener("popstate", render);
setUpSearch();
applyChoices();
