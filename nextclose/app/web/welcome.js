// The first page.

import { useAnswer } from "./core/answer.js";
import { attempt, get } from "./core/api.js";
import { h, useTitle } from "./core/dom.js";
import { t } from "./core/words.js";
import { stocks } from "./mine/list.js";
import { chips, samples } from "./parts/problem.js";

const SHOWN = 6;

export function WelcomePage() {
  useTitle("");
  const listed = useAnswer("largest", () => attempt(get("tickers", { limit: SHOWN + 2 }, { quiet: true })));
  const largest = listed.value?.tickers?.filter(({ ticker }) => !ticker.startsWith("SAMPLE:")) ?? [];
  const group = (id, word, entries) => entries.length > 0 && h("div", { id }, h("h3", {}, t(word)), h("div.row", {}, entries));
  return h(
    "section.card.welcome",
    {},
    h("h1", {}, t("welcomeTitle")),
    h("p.soft", {}, t("welcomeText")),
    group("own", "myStocks", chips(stocks().slice(0, 2 * SHOWN))),
    group("samples", "samples", samples()),
    group("largest", "popular", chips(largest.slice(0, SHOWN))),
  );
}
