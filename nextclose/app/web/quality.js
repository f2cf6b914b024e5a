// "How good is this?": the model's scores beside the baselines', and the ticker's own track record.

import { get } from "./api.js";
import { chart } from "./chart.js";
import { h, select, table } from "./dom.js";
import { percent, signed } from "./format.js";
import { advice } from "./problem.js";
import { t } from "./words.js";

export async function qualityCard(made, card, price, hasRecord) {
  const record = h("div", { id: "record" });
  if (hasRecord) await showRecord(record, made.ticker, "1", price);
  return h("section.card", { id: "quality" }, h("h2", {}, t("quality")), scores(card, made.market), record);
}

function scores(card, wanted) {
  if (!card?.scores.length) return h("p", {}, t("noScores"));
  const market = card.scores.some((score) => score.market === wanted) ? wanted : card.scores[0].market;
  const rows = card.scores.filter((score) => score.market === market);
  const own = rows.find((score) => score.model === card.name);
  const sentence = t("skill", {
    ...card.training.scored,
    market,
    size: percent(Math.abs(own.vs_garch)),
    direction: t(own.vs_garch >= 0 ? "lower" : "higher"),
    cover: percent(own.cover80, 0),
  });
  const columns = [
    { title: t("model"), cell: (row) => row.model },
    { title: t("vsGarch"), cell: (row) => signed(row.vs_garch) },
    { title: t("vsLast"), cell: (row) => signed(row.mae_vs_last), minor: true },
    ...[50, 80, 95].map((band) => ({ title: t("inside", { band }), cell: (row) => percent(row[`cover${band}`]), minor: band === 50 })),
  ];
  return [h("p", {}, sentence, market !== wanted && ` ${t("otherMarket")}`), table(t("quality"), columns, rows)];
}

async function showRecord(holder, ticker, step, price) {
  const title = h("h3", {}, t("record"));
  let found;
  try {
    found = await get("track-record", { ticker, step, limit: 250 });
  } catch (problem) {
    return holder.replaceChildren(title, h("p.soft", {}, advice(problem.code)));
  }
  const { settled, cover80, mape, mape_last_close } = found.summary;
  const steps = select("step", t("daysAhead"), ["1", "5", "10"].map((each) => [each, each]), step, async (chosen) => {
    await showRecord(holder, ticker, chosen, price);
    document.getElementById("step")?.focus();
  });
  const head = h("div.row.spread", {}, title, found.total > 0 && steps);
  if (!settled) return holder.replaceChildren(head, h("p.soft", {}, t("noRecord")));
  const days = found.rows.toReversed().map((row) => ({ date: row.outcome_date ?? row.date, close: row.actual, forecast: row }));
  const figures = { count: settled, cover: percent(cover80, 0), mape: percent(mape, 2), still: percent(mape_last_close, 2) };
  holder.replaceChildren(head, h("p", {}, t("recordSummary", figures)), chart(days, { price, label: t("recordChart"), height: 240, bands: [80] }));
}
