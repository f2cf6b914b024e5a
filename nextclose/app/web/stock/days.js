// A forecast's row for each day, beside what happened where that is known.

import { h, note, titled } from "../core/dom.js";
import { csv, DownloadButton } from "../core/download.js";
import { percent, pricesOf, shortDay, span } from "../core/format.js";
import { t } from "../core/words.js";
import { table } from "../parts/table.js";
import { isToday } from "./lead.js";
import { outcomeCell, pastDays, splitBetween } from "./past.js";

export function daysCard({ made, past, compared: other }) {
  const models = other ? [made, other] : [made];
  const price = pricesOf(made), byDate = pastDays(past), split = splitBetween(past, made.as_of, made.forecast.at(-1).date);
  function outcome({ date, step }) {
    const day = { date, ...byDate.get(date), isAfterSplit: date >= split };
    return outcomeCell(day, models.map((each) => [each.model.name, each.forecast[step - 1]]), price);
  }
  const of = (each, title) => (other ? [title, h("small", {}, each.model.name)] : title);
  const range = (each, band) => ({ title: of(each, t("band", { band })), cell: ({ step }) => span(each.forecast[step - 1], band, price) });
  const median = (each) => ({ title: of(each, t("median")), cell: ({ step }) => price(each.forecast[step - 1].close) });
  const columns = [
    { title: t("date"), cell: (row) => (isToday(made, row) ? t("today") : shortDay(row.date)) },
    ...([...byDate.keys()].at(-1) > made.as_of ? [{ title: t("outcome"), cell: outcome }] : []),
    range(made, 80),
    median(made),
    ...(other ? [range(other, 80), median(other)] : [range(made, 50), range(made, 95)]),
    { title: of(made, t(made.live ? "chanceAboveClose" : "chanceUp")), cell: (row) => percent(100 * row.prob_up, 0) },
  ];
  const quote = made.live && { live_time: made.live.time, live_price: made.live.price };
  const exported = () => csv(models.flatMap((each) => each.forecast.map((row) => ({ ...row, ...(other && { model: each.model.name }), ...quote }))));
  return h(
    "section.card",
    { id: "rows" },
    titled(t("dayByDay"), h(DownloadButton, { name: `${made.ticker}-${made.as_of}`, text: exported })),
    split && note(t("splitAhead", { day: split })),
    table(t("dayByDay"), columns, made.forecast),
  );
}
