// The catalogue of nextclose/words. Each entry is [English, Korean].

import { language } from "./looks.js";

const LISTED = 5;

export const CATALOGUE = await (await fetch("static/words.json")).json();

function written(value) {
  if (typeof value === "number") return value.toLocaleString("en-US");
  if (!Array.isArray(value)) return value;
  return value.slice(-LISTED).join(", ") + (value.length > LISTED ? ` ${t("andMore", { count: value.length - LISTED })}` : "");
}

export const inLanguage = ([english, korean]) => (language() === "ko" ? korean : english);

export const fill = (text, values) => text.replace(/\{(\w+)\}/g, (_, name) => written(values[name]));

export const t = (key, values = {}) => fill(inLanguage(CATALOGUE.words[key]), values);
