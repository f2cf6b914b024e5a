// The cells that tables of many stocks share.

import { link } from "../core/address.js";
import { h } from "../core/dom.js";
import { noticeText } from "../core/explain.js";
import { ownNotices, priceNow } from "../core/forecasts.js";
import { clockTime, pricesOf, tone } from "../core/format.js";
import { t } from "../core/words.js";

export const nameOf = ({ name, ticker }) => name ?? ticker;

export const stockLink = (stock) => h("a", { href: link({ ticker: stock.ticker }) }, nameOf(stock));

export function nameCell({ ticker, name, market, notices = [], data }) {
  const warning = ownNotices({ notices }).map(noticeText).join("\n");
  const mark = warning && h("span", { role: "img", title: warning, "aria-label": warning }, " ⚠");
  return [stockLink({ ticker, name }), h("small", {}, name ? ticker : market, mark, data?.stale && ` ${t("stale")}`)];
}

export const priceCell = (made) => [pricesOf(made)(priceNow(made)), h("small", {}, made.live ? clockTime(made.live.time) : made.as_of)];

export const changeCell = (change, format) => ((change ?? null) === null ? "–" : h(`span.${tone(change)}`, {}, format(change)));
