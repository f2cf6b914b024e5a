// "How good is this?": a model's stored scores, beside the baselines'.

import { get } from "./api.js";
import { h, table } from "./dom.js";
import { percent, signed } from "./format.js";
import { orNothing } from "./slot.js";
import { t } from "./words.js";

export async function scoresCard(asked) {
  const [made, other] = await Promise.all([asked.main, asked.other].map(orNothing));
  if (!made) return null;
  const catalogue = await get("models");
  // A baseline has no card of scores. It is scored on the cards of networks.
  const cards = [made.model.version, other?.model.version, catalogue.default].map((version) => catalogue.models.find((card) => card.version === version));
  const card = cards.find((each) => each?.scores.some((score) => score.model === made.model.name));
  const content = card ? scores(card, made.market) : h("p", {}, t("noScores", { name: made.model.name }));
  return h("section.card", {}, h("h2", {}, t("quality")), content);
}

function scores(card, wanted) {
  const market = card.scores.some((score) => score.market === wanted) ? wanted : card.scores[0].market;
  const rows = card.scores.filter((score) => score.market === market);
  const own = rows.find((score) => score.model === card.name);
  const sentence = t(own.vs_garch >= 0 ? "skillBetter" : "skillWorse", {
    ...card.training.scored, name: card.name, market, size: percent(Math.abs(own.vs_garch)), cover: percent(own.cover80, 0),
  });
  const columns = [
    { title: t("model"), cell: (row) => row.model },
    { title: t("vsGarch"), cell: (row) => signed(row.vs_garch) },
    { title: t("vsLast"), cell: (row) => signed(row.mae_vs_last), minor: true },
    ...[50, 80, 95].map((band) => ({ title: t("inside", { band }), cell: (row) => percent(row[`cover${band}`]), minor: band === 50 })),
  ];
  return [h("p", {}, sentence, market !== wanted && ` ${t("otherMarket")}`), table(t("quality"), columns, rows)];
}
