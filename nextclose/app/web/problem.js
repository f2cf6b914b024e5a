// A refusal, with what to do about it.

import { change, current, link } from "./address.js";
import { h } from "./dom.js";
import { has, t } from "./words.js";

export const chips = (entries) => entries.map(([ticker, name]) => h("a.chip", { href: link({ ticker }) }, name));

export const samples = () => chips([["SAMPLE:SP500", "S&P 500 (1999–2018)"], ["SAMPLE:NASDAQ", "NASDAQ (1999–2018)"]]);

export const advice = (code) => t(has(`problem.${code}`) ? `problem.${code}` : "problem.internal_error");

/** `modelField` is the part of the address that named the refused model. */
export function problemCard({ code, detail }, modelField = "model") {
  const button = (word, fields) => h("button", { onclick: () => change(fields) }, t(word));
  const passes = ["busy", "source_unavailable", "unreachable", "unauthorized", "internal_error"].includes(code);
  return h(
    "section.card.problem",
    { role: "alert" },
    h("h2", {}, advice(code)),
    detail && h("p.soft", { lang: "en" }, detail),
    h(
      "div.row",
      {},
      code === "look_ahead" && button("useBaseline", { [modelField]: "garch" }),
      passes && button("again", {}),
      current().as_of && button("latest", { as_of: "" }),
      code === "source_unavailable" && samples(),
    ),
  );
}
