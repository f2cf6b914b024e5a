// The page of one ticker or file.

import { useAnswer } from "../core/answer.js";
import { busy, h, once, useTitle } from "../core/dom.js";
import { priceFile } from "../core/files.js";
import { stored } from "../core/stored.js";
import { t } from "../core/words.js";
import { add, positionsOf, remove, stocks } from "../mine/list.js";
import { nameOf } from "../parts/cells.js";
import { ProblemCard, shortfall } from "../parts/problem.js";
import { pickedName } from "../parts/search.js";
import { chartCard } from "./chart.js";
import { daysCard } from "./days.js";
import { lead } from "./lead.js";
import { ModelsFold } from "./models.js";
import { RecordCard } from "./record.js";
import { replayCard, useReplay } from "./replay.js";
import { sizeCard } from "./size.js";
import { snapshot, snapshotPace } from "./snapshot.js";
import { stopCard } from "./stop.js";

export function StockPage({ state }) {
  const { lang, recorded_step, mornings, ...options } = state;
  const positions = stored("sizeBeside") && !state.as_of ? positionsOf(stocks()) : [];
  const asked = { ...options, opening: priceFile(state.file)?.opening, losses: stored("losses", {}), positions };
  const answer = useAnswer(asked, (before) => snapshot(asked, before), snapshotPace), shown = answer.value, { made, past, other } = shown ?? {};
  const series = made ?? (past?.prices && past), replay = useReplay(shown);
  return [
    h(Heading, { series: series ?? { ticker: state.ticker ?? state.file, name: pickedName(state.ticker) }, canFollow: series && state.ticker }),
    h(
      "div.stack",
      { id: "summary", ...busy(answer) },
      shortfall(answer),
      shown?.problem && h(ProblemCard, { problem: shown.problem }),
      made && lead(shown, replay, state, answer),
      other?.problem && h(ProblemCard, { problem: other.problem, modelField: "compare" }),
      made && h("div.pair", {}, stopCard(shown, state), shown.size && sizeCard(shown)),
      series && chartCard(shown),
    ),
    (shown ?? answer.problem) && h(ModelsFold, { shown, state }),
    made && h("div.stack", busy(answer), daysCard(shown)),
    replayCard(replay, shown),
    series && state.ticker && h(RecordCard, { shown, state }),
  ];
}

function Heading({ series, canFollow }) {
  const { name, ticker, market, currency, data } = series;
  useTitle(nameOf(series));
  const facts = [name && ticker, market && (market === "OTHER" ? t("otherMarketName") : market), currency];
  const isFollowed = stocks().some((stock) => stock.ticker === ticker);
  const toggle = once(() => (isFollowed ? remove(ticker) : add([{ ticker, name }])));
  const follow = canFollow && h("button", { id: "follow", "aria-pressed": isFollowed, onClick: toggle }, t(isFollowed ? "unfollow" : "follow"));
  return h(
    "div.row.spread",
    { id: "heading" },
    h("div", {}, h("h1", {}, nameOf(series)), h("small", {}, facts.filter(Boolean).join(" · "))),
    h("div.row", {}, data?.stale && h("strong.notice", {}, t("stale")), follow),
  );
}
