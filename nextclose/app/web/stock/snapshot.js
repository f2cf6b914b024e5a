// Everything that a stock's page shows of one moment. Its parts start from the same close and quote, and are drawn together.

import { FILLING_MS } from "../core/answer.js";
import { attempt, get, post, upload } from "../core/api.js";
import { isPassing } from "../core/explain.js";
import { priceFile } from "../core/files.js";
import { livePace, startAlike } from "../core/forecasts.js";
import { daysAfter, hasShares } from "../core/format.js";

export const USUAL_CHANCE = "0.1";
const PAST_DAYS = 1300;
const OUTCOME_DAYS = 45; // of the calendar, which hold any twenty trading days

const isToday = ({ ticker, as_of }) => Boolean(ticker) && !as_of;

export const snapshotPace = ({ asked, made, past, other, size }) =>
  ([past, other, size].some((part) => part?.problem && isPassing(part.problem)) ? FILLING_MS : isToday(asked) && livePace(made ? [made] : []));

/** {asked, past, made, other, compared, touch, size}. With no forecast it has `problem`, and so has any part that failed. */
export async function snapshot(asked, before, triesLeft = 2) {
  const { ticker, as_of, model, compare, horizon, overnight, touch, chance = USUAL_CHANCE, side } = asked;
  const forecast = (fields) => ask(asked, { as_of, model, horizon, overnight, ticks: true, ...fields });
  const stop = touch ? { touch } : { stop_chance: chance };
  const asking = attempt(forecast({ ...stop, explain: true, live: isToday(asked) }));
  const pastPrices = before?.past.prices && endAlike(await asking, before.past) ? before.past : attempt(pastOf(asked)), made = await asking;
  if (made.problem && (isPassing(made.problem) || made.problem.code === "unauthorized")) throw made.problem;
  if (made.problem) return { asked, past: await pastPrices, problem: made.problem };

  const quote = made.live, pinned = { quote, model: made.model.version, overnight: Boolean(made.overnight) };
  const [past, other, touched, size] = await Promise.all([
    pastPrices,
    compare && attempt(forecast({ quote, model: compare })),
    touch ? made : forecast({ ...pinned, touch: made.stops[0][side === "short" ? "above" : "below"] }).catch((problem) => ({ problem })),
    ticker && hasShares(made) && attempt(sizeOf(made, asked, pinned)),
  ]);
  // A close may have become final between the requests.
  const hasMovedOn = [other, touched].some((each) => each?.forecast && !startAlike(each, made)) || touched.problem?.values?.reason === "other_day";
  if (hasMovedOn && triesLeft) return snapshot(asked, before, triesLeft - 1);
  if (hasMovedOn || touched.problem) throw touched.problem ?? { code: "busy" };
  return { asked, past, made, other, compared: other?.forecast && other, touch: touched.touch[0], size };
}

async function ask({ ticker, file: name, market }, fields) {
  if (ticker) return post("forecast", { ticker, ...fields });
  const { file } = priceFile(name) ?? {};
  if (!file) throw { code: "file_changed" };
  return upload("forecast/file", file, { market, saved_at: new Date(file.lastModified).toISOString(), ...fields });
}

/** Past prices change only with the last close, so a refresh keeps them. */
const endAlike = ({ as_of, last_close }, { prices }) => prices.at(-1)?.date === as_of && prices.at(-1).close === last_close;

/** The prices up to the last day that is forecast. */
function pastOf(asked) {
  const { ticker, as_of } = asked, until = as_of && daysAfter(as_of, OUTCOME_DAYS);
  return ticker ? get("prices", { ticker, as_of: until, days: PAST_DAYS }) : ask(asked, { as_of: until, model: "naive", history: PAST_DAYS });
}

export const lossOf = (made, losses) => losses[made.currency] ?? { KRW: 1_000_000, JPY: 100_000 }[made.currency] ?? 1000;

function sizeOf(made, asked, { quote, ...pinned }) {
  const { ticker, currency } = made, { as_of, horizon, side, losses, positions } = asked;
  const held = positions.length > 0 && { positions, currency, skip_errors: true, live: isToday(asked), overnight: asked.overnight };
  return post("size", { ticker, as_of, horizon, ...pinned, quotes: quote && { [ticker]: quote }, loss: lossOf(made, losses), short: side === "short", ...held });
}
