// Whether a forecast is the evening's or the morning's, what New York did, and when it next changes.

import { refresh } from "./address.js";
import { get } from "./api.js";
import { h } from "./dom.js";
import { localTime, shortDay, signed } from "./format.js";
import { orNothing } from "./slot.js";
import { t } from "./words.js";

let timer;

export async function timing({ overnight, market, data }, { as_of, file }) {
  const isLive = !as_of && !file && data.source !== "sample";
  const next = isLive && (await orNothing(get("status")))?.markets.find((each) => each.market === market)?.next_change;
  const night = overnight && t("newYork", { day: shortDay(overnight.date), move: signed(100 * overnight.move, 2) });
  const element = h(
    "p.timing",
    {},
    h("strong", {}, t(overnight ? "morningForecast" : "eveningForecast")),
    ` ${[night || (market === "KRX" && t("noNewYork")), next && t("nextChange", { time: localTime(next) })].filter(Boolean).join(" ")}`,
  );
  clearTimeout(timer);
  const wait = Date.parse(next) - Date.now();
  if (wait > 0) timer = setTimeout(() => element.isConnected && refresh(), wait + 5000);
  return element;
}
