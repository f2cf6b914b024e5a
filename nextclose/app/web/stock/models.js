// The fold with the choice of day and models, what each model is, and its scores on a whole market.

import { change } from "../core/address.js";
import { useAnswer } from "../core/answer.js";
import { get } from "../core/api.js";
import { h, labelled, useState } from "../core/dom.js";
import { percent, signed } from "../core/format.js";
import { CATALOGUE, inLanguage, t } from "../core/words.js";
import { choice } from "../parts/choice.js";
import { table } from "../parts/table.js";
import { DayField } from "./day-field.js";

export function ModelsFold({ shown, state }) {
  const { as_of = "", model = "", compare = "", overnight = "", market = "", file } = state, { made, other, past } = shown ?? {};
  const [isOpen, setOpen] = useState(Boolean(as_of || model || compare || file));
  const catalogue = useAnswer(isOpen, () => get("models")).value, status = useAnswer(isOpen && file, () => get("status")).value;
  const names = [...new Set([...(catalogue?.models ?? []).map((card) => card.name), model, compare])].filter(Boolean).map((name) => [name, name]);
  const markets = (status?.markets ?? []).map((each) => [each.market, each.market === "OTHER" ? t("otherMarketName") : each.market]);
  return h(
    "details.card",
    { id: "models", open: isOpen, onToggle: ({ target }) => target.id === "models" && setOpen(target.open) },
    h("summary", {}, h("h2", {}, t("modelsAndDays")), made && h("small", {}, ` ${t("model")}: ${made.model.name}`)),
    h(
      "div.row.choices",
      {},
      labelled(t("pastDay"), h(DayField, { day: as_of, onDay: (day, options) => change({ as_of: day, ...(!day && { overnight: "" }) }, options) })),
      as_of && (made ?? past)?.market === "KRX" && choice("overnight", "timeOfDay", [["", t("evening")], ["true", t("nextMorning")]], overnight),
      choice("model", "model", [["", t("defaultModel")], ...names], model),
      choice("compare", "compare", [["", t("none")], ...names], compare),
      file && choice("market", "market", [["", t("fromTheFile")], ...markets], market),
    ),
    catalogue && [h("dl.models", {}, names.map(([name]) => described(name, catalogue))), made && quality(made, other, catalogue)],
  );
}

function described(name, { models }) {
  const card = models.find((each) => [each.name, each.version].includes(name)), words = card && (CATALOGUE.models[card.name] ?? CATALOGUE.models[card.kind]);
  return words && [h("dt", {}, name), h("dd", {}, inLanguage(words))];
}

function quality(made, other, catalogue) {
  // A baseline has no card of scores. It is scored on the cards of networks.
  const cards = [made.model.version, other?.model?.version, catalogue.default].map((version) => catalogue.models.find((card) => card.version === version));
  const { name } = made.model, card = cards.find((each) => each?.scores.some((score) => score.model === name));
  return h("div", { id: "quality" }, h("h3", {}, t("quality")), card ? scores(card, name, made.market) : h("p", {}, t("noScores", { name })));
}

function scores(card, name, wanted) {
  const market = card.scores.some((score) => score.market === wanted) ? wanted : card.scores[0].market;
  const rows = card.scores.filter((score) => score.market === market), own = rows.find((score) => score.model === name);
  const sentence = t(name === "garch" ? "skillOfGarch" : own.vs_garch >= 0 ? "skillBetter" : "skillWorse", {
    ...card.training.scored, name, market, size: percent(Math.abs(own.vs_garch)), cover: percent(own.cover80, 0),
  });
  const columns = [
    { title: t("model"), cell: (row) => row.model },
    { title: t("vsGarch"), cell: (row) => signed(row.vs_garch) },
    { title: t("vsLast"), cell: (row) => signed(row.mae_vs_last), minor: true },
    ...[50, 80, 95].map((band) => ({ title: t("inside", { band }), cell: (row) => percent(row[`cover${band}`]), minor: band === 50 })),
  ];
  return [h("p", {}, sentence, market !== wanted && ` ${t("otherMarket")}`), table(t("quality"), columns, rows), h("p.soft", {}, t("scoresKey"))];
}
