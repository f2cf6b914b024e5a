// The list's forecasts and its risk, of one moment.

import { FILLING_MS } from "../core/answer.js";
import { attempt, post } from "../core/api.js";
import { isPassing } from "../core/explain.js";
import { livePace, startAlike } from "../core/forecasts.js";
import { learn } from "./list.js";

export const snapshotPace = ({ forecasts, failures }) => ([...failures.values()].some(isPassing) ? FILLING_MS : livePace([...forecasts.values()]));

/** The quotes that these started from, as a request takes them. */
export const quotesOf = (series) => Object.fromEntries(series.filter(({ live }) => live).map(({ ticker, live }) => [ticker, live]));

/** {asked, risk, and by ticker: forecasts, positions and failures}. With nothing to count there is no `risk`. */
export async function snapshot(asked) {
  const { tickers, positions, horizon, currency } = asked;
  const [batch, measured] = await Promise.all([
    post("forecasts", { tickers, horizon, live: true }),
    positions.length > 0 && attempt(post("risk", { positions, horizon, currency, live: true, skip_errors: true })),
  ]);
  const { problem, errors = [] } = measured, risk = measured.positions && measured;
  if (problem && isPassing(problem) && problem.values?.reason !== "holdings_refused") throw problem;
  const forecasts = new Map(batch.forecasts.map((made) => [made.requested, made]));
  for (const made of await fromTheSameStart(risk?.positions ?? [], forecasts, horizon)) forecasts.set(made.requested, made);

  const failures = new Map([...errors, ...batch.errors].map((failure) => [failure.requested, failure]));
  const refused = problem?.values?.tickers ?? [];
  if (refused.length === 1 && !failures.has(refused[0])) failures.set(refused[0], problem);
  learn(new Map([...[...failures].map(([ticker, { values }]) => [ticker, { name: values.name }]), ...forecasts]));
  const isExplained = refused.length > 0 && refused.every((ticker) => failures.has(ticker));
  return { asked, risk, problem: !isExplained && problem, forecasts, failures, positions: new Map(risk?.positions.map((each) => [each.ticker, each])) };
}

/** A new quote may have come between the two requests, or the risk may have gone back to a day that all holdings have. */
async function fromTheSameStart(positions, forecasts, horizon) {
  const strays = positions.filter((each) => forecasts.has(each.ticker) && !startAlike(each, forecasts.get(each.ticker)));
  const batches = [...Map.groupBy(strays, ({ as_of }) => as_of)].map(([as_of, own]) => {
    const tickers = own.map(({ ticker }) => ticker), overnight = tickers.some((ticker) => forecasts.get(ticker).overnight);
    return post("forecasts", { tickers, horizon, as_of, overnight, quotes: quotesOf(own) });
  });
  const replies = await Promise.all(batches);
  if (replies.some(({ errors }) => errors.length)) throw { code: "busy" }; // or a row and the totals would be of two moments
  return replies.flatMap((batch) => batch.forecasts);
}
