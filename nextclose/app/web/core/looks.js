// The language and the theme.

import { adjust, current } from "./address.js";
import { store, stored } from "./stored.js";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

export const theme = () => stored("theme", prefersDark.matches ? "dark" : "light");

export const switchTheme = () => store("theme", theme() === "dark" ? "light" : "dark");

// A link's language lasts for the visit, and Back does not undo a change of it.
let chosen = [current().lang, stored("language"), navigator.language.slice(0, 2), "en"].find((each) => ["ko", "en"].includes(each));

export const language = () => chosen;

export function switchLanguage() {
  chosen = chosen === "ko" ? "en" : "ko";
  store("language", chosen);
  adjust({ lang: chosen });
}

addEventListener("popstate", () => current().lang && adjust({ lang: chosen }));
