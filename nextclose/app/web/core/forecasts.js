// What several pages read from a forecast.

const IN_SESSION_MS = 15_000, SHUT_MS = 60_000;
const A_FOREIGN_QUOTE_MS = 400; // each is a request of its own to the provider

export const noticeOf = (reply, wanted) => reply?.notices.find(({ code }) => code === wanted);

export const priceNow = (made) => made.live?.price ?? made.last_close;

/** Whether its first day is being traded, with or without a quote. */
export const isInSession = (made) => Boolean(made.live ?? noticeOf(made, "session_not_included"));

/** In percent: today's so far, or else the last day's. */
export function dayChange(made) {
  const change = made.live?.change ?? made.last_change;
  return change === null ? undefined : 100 * change;
}

/** Of the 80% range, in percent. */
export const width = (row, made) => (100 * (row.hi_80 - row.lo_80)) / priceNow(made);

/** Those that are left once the page has said whether a quote was used. */
export const ownNotices = ({ notices }) => notices.filter(({ code }) => !["no_quote", "session_not_included"].includes(code));

/** Whether two replies about a series start from the same close and quote. */
export const startAlike = (one, other) =>
  [(each) => each.as_of, (each) => each.last_close, (each) => each.live?.price, (each) => Date.parse(each.live?.time)].every((read) => Object.is(read(one), read(other)));

export function livePace(forecasts) {
  const open = forecasts.filter(isInSession);
  return open.length ? Math.max(IN_SESSION_MS, A_FOREIGN_QUOTE_MS * open.filter(({ market }) => market !== "KRX").length) : SHUT_MS;
}
