// The page of one ticker or file.

import { get, upload } from "./api.js";
import { controls } from "./controls.js";
import { h, put } from "./dom.js";
import { noticeText } from "./explain.js";
import { fanCard } from "./fan.js";
import { priceFiles } from "./files.js";
import { followButton } from "./followed.js";
import { headline, rowsCard } from "./forecast.js";
import { daysAfter } from "./format.js";
import { problemCard } from "./problem.js";
import { recordCard, replayCard } from "./record.js";
import { scoresCard } from "./scores.js";
import { knownNames } from "./search.js";
import { orNothing, slot } from "./slot.js";
import { timing } from "./timing.js";
import { t } from "./words.js";

const PAST_DAYS = 1300;
const OUTCOME_DAYS = 45; // of the calendar, which hold any twenty trading days

export function stockPage({ ticker, file }) {
  const heading = h("div.row.spread", { id: "heading" }), choices = controls(), fan = fanCard();
  const [summary, rows, scores, replay, record] = ["summary", "rows", "quality", "replay", "record"].map(slot);
  name(heading, { ticker: ticker ?? file, name: knownNames.get(ticker) });

  function update(state) {
    const asked = requests(state);
    choices.update(state, asked);
    fan.update(state, asked);
    summary.fill(async () => {
      const [made, past] = await Promise.all([orNothing(asked.main), orNothing(asked.past)]);
      if (made ?? past) name(heading, made ?? past, Boolean(ticker));
      await asked.main;
      const other = await asked.other?.catch((problem) => ({ problem }));
      return [
        await timing(made, state),
        made.notices.map((notice) => h("p.notice", { role: "note" }, noticeText(notice))),
        headline(made, other?.forecast && other, past),
        other?.problem && problemCard(other.problem, "compare"),
      ];
    });
    rows.fill(async () => {
      const [made, other, past] = await Promise.all([asked.main, asked.other, asked.past].map(orNothing));
      return made && rowsCard(made, other, past);
    });
    scores.fill(() => scoresCard(asked));
    if (ticker) {
      replay.fill(() => replayCard(state, asked));
      record.fill(() => recordCard(state, asked));
    }
  }
  return { content: [heading, summary, choices.element, fan.element, rows, scores, replay, record], update };
}

/** Promises of what the page shows. `past` has the prices up to the last day that is forecast. */
function requests({ ticker, file: name, as_of, model, compare, horizon, overnight, market }) {
  const file = priceFiles.get(name), until = as_of && daysAfter(as_of, OUTCOME_DAYS);
  const saved_at = file && new Date(file.lastModified).toISOString();
  const fromFile = async (fields) => (file ? upload("forecast/file", file, { market, saved_at, ...fields }) : Promise.reject({ code: "file_changed" }));
  const forecast = (fields) => (ticker ? get("forecast", { ticker, ...fields }) : fromFile(fields));
  const ask = (fields) => forecast({ as_of, model, horizon, overnight, ...fields });
  const past = ticker ? get("prices", { ticker, as_of: until, days: PAST_DAYS }) : fromFile({ as_of: until, model: "naive", history: PAST_DAYS });
  const asked = { main: ask({}), other: compare ? ask({ model: compare }) : undefined, past };
  Object.values(asked).forEach(orNothing); // each failure is shown where it is awaited
  return { ...asked, ask };
}

function name(heading, series, canFollow) {
  const { name, ticker, market, currency, data, model } = series;
  const facts = [name && ticker, market && (market === "OTHER" ? t("otherMarketName") : market), currency, model && `${t("model")}: ${model.name}`];
  const side = h("div.row", {}, data?.stale && h("strong.notice", {}, t("stale")), canFollow && followButton(series));
  put(heading, h("div", {}, h("h1", {}, name ?? ticker), h("small", {}, facts.filter(Boolean).join(" · "))), side);
  document.title = `${name ?? ticker} · nextclose`;
}
