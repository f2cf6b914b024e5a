// The API's refusals and notices in the page's words, filled in from their `values`.

import { language } from "./looks.js";
import { CATALOGUE, fill, inLanguage } from "./words.js";

const { titles, causes, notices } = CATALOGUE;
const PASSING = ["busy", "source_unavailable", "unreachable", "internal_error", "request_timeout"];

/** Whether asking again may mend it. */
export const isPassing = ({ code }) => PASSING.includes(code);

const lacksAValue = (text, values) => [...text.matchAll(/\{(\w+)\}/g)].some(([, name]) => !(name in values));

export const problemTitle = ({ code }) => inLanguage(titles[code] ?? titles.internal_error);

export function problemCause({ code, detail, values = {} }) {
  const reason = values.reason === "holdings_refused" ? values.cause : values.reason;
  const words = causes[reason ?? values.unit ?? code], own = words && inLanguage(words);
  if (own && !lacksAValue(own, values)) return fill(own, values);
  const isForReaders = words?.[0] === "" || code === "unreadable_file"; // the others name fields and commands
  return language() === "en" && isForReaders ? detail : "";
}

export const problemText = (problem) => [problemTitle(problem), problemCause(problem)].filter(Boolean).join(" ");

export function noticeText({ code, message, values }) {
  const words = notices[`${code}_${values.reason}`] ?? notices[code], own = words && inLanguage(words);
  return own ? fill(own, values) : message;
}
