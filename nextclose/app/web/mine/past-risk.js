// Whether the VaR held: today's holdings on each day of the past year, beside the loss that followed.

import { useAnswerInSight } from "../core/answer.js";
import { post } from "../core/api.js";
import { busy, h, note, titled } from "../core/dom.js";
import { csv, DownloadButton } from "../core/download.js";
import { noticeText } from "../core/explain.js";
import { noticeOf } from "../core/forecasts.js";
import { moneyOf } from "../core/format.js";
import { t } from "../core/words.js";
import { colour, Plot } from "../parts/plot.js";
import { awaited } from "../parts/problem.js";
import { notCounted } from "./not-counted.js";

const CONFIDENCE = 0.95, BY_CHANCE = 0.05;

export function PastRiskCard({ shown: { asked, risk, positions: held } }) {
  const positions = asked.positions.filter(({ ticker }) => held.has(ticker));
  const request = { positions, currency: risk.currency, confidence: CONFIDENCE, skip_errors: true };
  const answer = useAnswerInSight(positions.length && [request, risk.as_of], () => post("risk/history", request)), past = answer.value;
  const download = past && h(DownloadButton, { name: "risk-history", text: () => csv(past.rows) });
  const content = past ? year(past, moneyOf({ ...risk, currency: past.currency })) : awaited(answer);
  return h("section.card", { id: "past-risk", ref: answer.ref, ...busy(answer) }, titled(t("pastRisk"), download), content);
}

function year(past, money) {
  const { days: count, breaches, expected, kupiec_p, christoffersen_p } = past.summary, days = past.rows.filter(({ loss }) => loss !== null);
  const verdict = kupiec_p < BY_CHANCE ? (breaches > expected ? "tooManyBreaches" : "tooFewBreaches") : "breachesByChance";
  const skipped = noticeOf(past, "days_left_out");
  const describe = (day) => [day.date, `${t("gain")} ${money.signed(-day.loss)}`, `VaR ${money(day.var)}`, day.breach && t("breach")];
  const legend = [["gain", t("gain")], ["breach", t("breach")], ["var", t("varLine")]];
  return days.length ? [
    h("p", {}, t("pastRiskText", { count, breaches, expected: Math.round(expected), from: days[0].as_of }), ` ${t(verdict)}`, (christoffersen_p ?? 1) < BY_CHANCE && ` ${t("breachesInRuns")}`),
    notCounted(past),
    skipped && note(noticeText(skipped)),
    h(Plot, { label: t("pastRiskChart"), height: 240, days, layers, format: money.plain, legend, describe }),
  ] : h("p.soft", {}, t("noOutcomesYet"));
}

function layers(days, add) {
  for (const [fill, isBreach] of [[`${colour("soft")}88`, false], [colour("other"), true]]) {
    add((day) => (day.breach === isBreach ? -day.loss : null), { width: 0, fill, paths: uPlot.paths.bars({ size: [0.8, 14] }) });
  }
  add((day) => -day.var, { stroke: colour("accent"), width: 1.5 });
  return {};
}
