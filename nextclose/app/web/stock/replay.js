// How the model did on this stock: its past year forecast again, at the horizon that is shown.

import { useAnswer } from "../core/answer.js";
import { attempt, get, getCsv } from "../core/api.js";
import { busy, h, titled } from "../core/dom.js";
import { DownloadButton } from "../core/download.js";
import { isPassing, problemText } from "../core/explain.js";
import { percent } from "../core/format.js";
import { t } from "../core/words.js";
import { PastForecasts, scoresFold, withGarch } from "./past-forecasts.js";

/** A halted stock has no forecast, and still has a past. */
export function useReplay(shown) {
  const { asked: { ticker, model, compare, horizon = "10" } = {}, made, past } = shown ?? {}, to = made?.as_of ?? past?.prices?.at(-1)?.date;
  const period = { ticker, to, step: horizon };
  return useAnswer(ticker && to && [period, model, compare, made?.model.version], () => replay(period, model, compare, made?.model.name));
}

/** {period, name, own, otherName, other, shared}. `shared` is the first model on only the days that both have. */
async function replay(period, model, compare, knownName) {
  async function history(fields) {
    const found = await attempt(get("forecast/history", { ...period, ...fields }));
    if (found.problem && isPassing(found.problem)) throw found.problem;
    return found;
  }
  const [own, first] = await Promise.all([history({ model }), compare && history({ model: compare })]);
  const name = knownName ?? model ?? (await get("models").then(({ models, default: usual }) => models.find(({ version }) => version === usual).name));
  const from = [own, first].map((each) => each?.rows?.[0].as_of).filter(Boolean).sort().at(-1);
  const [shared, other] = await Promise.all([[own, model], [first, compare]].map(([each, wanted]) => (each?.rows?.[0].as_of < from ? history({ model: wanted, from }) : each)));
  return { period: { ...period, model }, name, own, otherName: compare, other, shared };
}

export function replayCard(answer, shown) {
  if (!shown || !(answer.value ?? answer.problem)) return answer.isLoading && h("div", busy(answer));
  const { period, name, own, otherName, other } = answer.value ?? { own: answer };
  const card = (...content) => h("section.card", { id: "replay", ...busy(answer) }, ...content);
  if (own.problem) return card(titled(t("replay")), h("p.soft", {}, whyNone(own.problem, name)));

  const download = h(DownloadButton, { name: `${period.ticker}-replay`, text: () => getCsv("forecast/history", period) });
  return card(
    titled(t("replay"), download),
    h("p.soft", {}, t("replayText", { name, count: Number(period.step), from: own.rows[0].as_of, to: own.rows.at(-1).as_of })),
    other?.problem && h("p.soft", {}, whyNone(other.problem, otherName)),
    scores(answer.value),
    h(PastForecasts, { shown, rows: own.rows, name, ...(other?.rows && { others: other.rows, otherName }) }),
  );
}

function whyNone(problem, name) {
  const cause = problem.code === "look_ahead" ? t("sawTheYear", problem.values) : problemText(problem);
  return name ? `${t("noReplay", { name })} ${cause}` : cause;
}

function scores({ name, own, otherName, other, shared }) {
  const { summary, rows } = other?.rows && shared.rows ? shared : own;
  if (!summary.settled) return h("p", {}, t("noOutcomesYet"));
  const scored = withGarch(name, summary);
  if (other?.rows) scored.set(otherName, other.summary);
  const rival = other?.rows ? otherName : "garch", [[best, least], [second, next]] = [name, rival].map((each) => [each, scored.get(each)]).sort((a, b) => a[1].pinball - b[1].pinball);
  return [
    rival !== name && h("p", {}, t("didBetter", { best, second, size: percent(100 * (1 - least.pinball / next.pinball) || 0) })),
    rows[0].as_of !== own.rows[0].as_of && h("p.soft", {}, t("sharedDays", { from: rows[0].as_of })),
    scoresFold(scored, summary),
  ];
}
