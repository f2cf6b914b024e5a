// A refusal, with what to do about it.

import { change, current, go, link } from "../core/address.js";
import { tryAgain, useAnswer } from "../core/answer.js";
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { isPassing, problemCause, problemText, problemTitle } from "../core/explain.js";
import { chooseFile, openAsHoldings } from "../core/files.js";
import { t } from "../core/words.js";
import { nameOf } from "./cells.js";

const LISTED = 20;

export const chips = (entries) => entries.map((entry) => h("a.chip", { href: link({ ticker: entry.ticker }) }, nameOf(entry)));

export const samples = () => chips([{ ticker: "SAMPLE:SP500", name: "S&P 500 (1999–2018)" }, { ticker: "SAMPLE:NASDAQ", name: "NASDAQ (1999–2018)" }]);

/** `modelField` is the part of the address that named the refused model. */
export function ProblemCard({ problem, modelField = "model" }) {
  const { code = "internal_error", values = {} } = problem, state = current();
  const alike = useAnswer(code === "unknown_ticker" && state.ticker, () => get("tickers", { q: state.ticker, limit: 5 }));
  const button = (word, onClick) => h("button", { onClick }, t(word, values));
  const isModels = ["unknown_model", "missing_input"].includes(code) || values.reason === "unsuitable_model";
  const remedies = [
    code === "look_ahead" && button("useBaseline", () => change({ [modelField]: "garch" })),
    isModels && button("useDefault", () => change({ [modelField]: "" })),
    values.reason === "horizon" && button("fewerDays", () => change({ horizon: "" })),
    values.last_trade && button("lastDay", () => change({ as_of: values.last_trade })),
    code === "file_changed" && button("openAgain", chooseFile),
    state.file && ["no_header", "no_dates"].includes(values.reason) && button("asHoldings", () => openAsHoldings(state.file)),
    (isPassing(problem) || code === "unauthorized") && button("again", tryAgain),
    state.as_of && button("latest", () => change({ as_of: "", overnight: "" })),
    values.reason === "bad_field" && button("plainPage", () => go({ ticker: state.ticker, file: state.file, view: state.view })),
    code === "source_unavailable" && state.ticker && samples(),
    chips(alike.value?.tickers ?? []),
  ];
  const cause = problemCause(problem);
  return h("section.card.problem", { role: "alert" }, h("h2", {}, problemTitle(problem)), cause && h("p", {}, cause), h("div.row", {}, remedies));
}

/** What stands in for an answer that has not come, or above one that could not be renewed. */
export function shortfall({ value, problem }) {
  if (value) return problem && h("p.notice", { role: "alert" }, t("notRenewed"), " ", problemText(problem));
  return problem ? h(ProblemCard, { problem }) : h("p.soft", {}, t("loading"));
}

/** The same in one line, within a card. */
export const awaited = ({ problem }) => h("p.soft", {}, problem ? problemText(problem) : t("loading"));

/** `failures` are {name, problem}. Each has its own cause. */
export function leftOutCard(title, failures) {
  const lines = failures.slice(0, LISTED).map(({ name, problem }) => h("p", {}, h("strong", {}, name), ` ${problemText(problem)}`));
  const details = h("details", { open: failures.length <= 3 }, h("summary", {}, t(title, { count: failures.length })), lines, failures.length > LISTED && "…");
  return failures.length > 0 && h("section.card.problem.left-out", {}, details);
}
