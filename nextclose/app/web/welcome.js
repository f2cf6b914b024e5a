// The first page.

import { getQuietly } from "./api.js";
import { h, put } from "./dom.js";
import { chips, samples } from "./problem.js";
import { orNothing } from "./slot.js";
import { t } from "./words.js";

export function welcomePage() {
  const largest = h("div", { id: "largest" });
  orNothing(getQuietly("tickers", { limit: 8 })).then((found) => {
    const own = found?.tickers.filter(({ ticker }) => !ticker.startsWith("SAMPLE:")).slice(0, 6) ?? [];
    if (own.length) put(largest, h("h3", {}, t("popular")), h("div.row", {}, chips(own)));
  });
  const intro = [h("h1", {}, t("welcomeTitle")), h("p.soft", {}, t("welcomeText"))];
  return { content: h("section.card.welcome", {}, intro, h("h3", {}, t("samples")), h("div.row", {}, samples()), largest) };
}
