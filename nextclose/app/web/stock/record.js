// The forecasts of this stock that the schedule wrote down beforehand. Most stocks have none, and then no card.

import { adjust } from "../core/address.js";
import { useAnswer } from "../core/answer.js";
import { get, getCsv } from "../core/api.js";
import { busy, h, titled } from "../core/dom.js";
import { DownloadButton } from "../core/download.js";
import { percent } from "../core/format.js";
import { t } from "../core/words.js";
import { choice, dayOptions } from "../parts/choice.js";
import { awaited } from "../parts/problem.js";
import { PastForecasts, scoresFold, withGarch } from "./past-forecasts.js";

const MOST_RECORDED = 5000, SHOWN = 250;

export function RecordCard({ shown, state: { recorded_step: step = "1", mornings = "" } }) {
  const { ticker, market, as_of } = shown.made ?? shown.past, wanted = { ticker, step, overnight: mornings };
  const answer = useAnswer([wanted, as_of], () => recorded(wanted)), { name, summary, rows } = answer.value ?? {};
  if (!rows?.length && !answer.problem && !mornings && step === "1") return answer.isLoading && h("div", busy(answer));
  const controls = [
    market === "KRX" && choice("mornings", "timeOfDay", [["", t("evening")], ["true", t("nextMorning")]], mornings, (value) => adjust({ mornings: value })),
    choice("record-step", "daysAhead", dayOptions([1, 5, 10]), step, (value) => adjust({ recorded_step: value })),
    rows?.length > 0 && h(DownloadButton, { name: `${ticker}-recorded`, text: () => getCsv("track-record", { ...wanted, limit: MOST_RECORDED }) }),
  ];
  const content = rows?.length ? [
    h("p.soft", {}, t("recordText", { name, count: summary.settled }), summary.settled > 0 && ` ${t("recordHits", { rate: percent(summary.cover80, 0) })}`),
    summary.settled > 0 && scoresFold(withGarch(name, summary), summary),
    h(PastForecasts, { shown, rows, name }),
  ] : rows && !answer.problem ? h("p.soft", {}, t("noRecord")) : awaited(answer);
  return h("section.card", { id: "record", ...busy(answer) }, titled(t("record"), controls), content);
}

async function recorded(wanted) {
  const { summary, rows } = await get("track-record", { ...wanted, limit: SHOWN }), { models } = rows.length ? await get("models") : {};
  const names = rows.map((row) => models.find(({ version }) => version === row.model)?.name ?? row.model);
  return { name: [...new Set(names)].join(", "), summary, rows: rows.toReversed() };
}
