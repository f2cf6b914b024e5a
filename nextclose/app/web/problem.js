// A refusal, with what to do about it.

import { change, current, go, link, refresh } from "./address.js";
import { h } from "./dom.js";
import { problemCause, problemTitle } from "./explain.js";
import { chooseFile, openAsHoldings } from "./files.js";
import { t } from "./words.js";

const PASSING = ["busy", "source_unavailable", "unreachable", "unauthorized", "internal_error", "request_timeout"];

export const chips = (entries) => entries.map(({ ticker, name }) => h("a.chip", { href: link({ ticker }) }, name ?? ticker));

export const samples = () =>
  chips([{ ticker: "SAMPLE:SP500", name: "S&P 500 (1999–2018)" }, { ticker: "SAMPLE:NASDAQ", name: "NASDAQ (1999–2018)" }]);

/** `modelField` is the part of the address that named the refused model. */
export function problemCard(problem, modelField = "model") {
  if (problem instanceof Error) console.error(problem);
  const { code = "internal_error", values = {} } = problem, state = current();
  const button = (word, onclick) => h("button", { onclick }, t(word, values));
  const isModels = ["unknown_model", "missing_input"].includes(code) || values.reason === "unsuitable_model";
  const remedies = [
    code === "look_ahead" && button("useBaseline", () => change({ [modelField]: "garch" })),
    isModels && button("useDefault", () => change({ [modelField]: "" })),
    values.reason === "horizon" && button("fewerDays", () => change({ horizon: "", step: "" })),
    values.last_trade && !values.tickers && button("lastDay", () => change({ as_of: values.last_trade })),
    values.could_go_on && button("goOn", () => change({ skip: "1" })),
    code === "file_changed" && button("openAgain", chooseFile),
    state.file && ["no_header", "no_dates"].includes(values.reason) && button("asHoldings", () => openAsHoldings(state.file)),
    PASSING.includes(code) && button("again", refresh),
    state.as_of && button("latest", () => change({ as_of: "", overnight: "" })),
    values.reason === "bad_field" && button("plainPage", () => go({ ticker: state.ticker, file: state.file, view: state.view })),
    code === "source_unavailable" && state.ticker && samples(),
  ];
  const cause = problemCause(problem);
  return h("section.card.problem", { role: "alert" }, h("h2", {}, problemTitle(problem)), cause && h("p", {}, cause), h("div.row", {}, remedies));
}
