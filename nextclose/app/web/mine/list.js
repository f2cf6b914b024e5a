// The user's list of stocks and the history of its edits. This module alone writes them.
//
// A stock is {ticker, name, lots}. A lot is {shares} or {value, currency}, and a value with no currency is not counted until
// it has one. Shares from a file keep its price and that price's currency, by which the server can tell a wrong listing.
// Every edit starts from what is stored at that moment, so that tabs build on each other's changes.

import { isSaved, store, stored } from "../core/stored.js";
import { fromFormatOne } from "./migration.js";

const FORMAT = 2;
const MOST_EDITS = 50, MOST_HISTORY_LETTERS = 1_000_000; // browsers store five million in all

let ownEdit = null;

const isHeld = (lot) => lot.shares || lot.value;

const read = () => stored("list", { stocks: [], edits: [] });

function save(stocks, edits) {
  let letters = 0;
  const kept = edits.filter((edit, place) => place < MOST_EDITS && ((letters += JSON.stringify(edit).length) < MOST_HISTORY_LETTERS || !place));
  store("list", { format: FORMAT, stocks, edits: kept });
}

if (!stored("list") && stored("stocks")) {
  save(merged(fromFormatOne(stored("stocks"), stored("currency"))), []);
  if (isSaved("list")) store("stocks", undefined);
}

export const stocks = () => read().stocks;

/** Newest first. Each is {id, time, word, values, isUndone, changes}, and a change is {ticker, place, before, after}. */
export const edits = () => read().edits;

/** The last that was made, undone or made again in this tab, and when. */
export const lastOwnEdit = () => ownEdit && { ...ownEdit, edit: edits().find(({ id }) => id === ownEdit.id) };

export const isListSaved = () => isSaved("list");

export const isCounted = (lot) => Boolean(lot.shares || lot.currency);

export const positionsOf = (list) => list.flatMap(({ ticker, lots }) => lots.filter(isCounted).map((lot) => ({ ticker, ...lot })));

export const sameLots = (one, other) => JSON.stringify(one?.lots ?? []) === JSON.stringify(other?.lots ?? []);

/** One entry a stock, and one lot for its shares and for each currency. */
export function merged(list) {
  const byTicker = new Map();
  for (const { ticker, name, lots } of list) {
    const own = byTicker.get(ticker) ?? byTicker.set(ticker, { ticker, name, lots: [] }).get(ticker);
    own.name ??= name;
    for (const lot of lots.filter(isHeld)) {
      const field = lot.shares ? "shares" : "value", alike = own.lots.find((each) => field in each && (lot.shares || each.currency === lot.currency));
      if (alike) alike[field] = Number((alike[field] + lot[field]).toPrecision(15));
      else own.lots.push({ ...lot });
    }
  }
  return [...byTicker.values()].map((stock) => ({ ...stock, lots: stock.lots.filter(isHeld) }));
}

const byTicker = (list) => new Map(list.map((stock, place) => [stock.ticker, { stock, place }]));

/** `change` gives the new list from the old. `word` and `values` describe it. */
export function edit(word, values, change) {
  const list = merged(change(stocks())), [old, now] = [stocks(), list].map(byTicker);
  const changes = [...new Set([...old.keys(), ...now.keys()])]
    .map((ticker) => ({ ticker, place: (old.get(ticker) ?? now.get(ticker)).place, before: old.get(ticker)?.stock, after: now.get(ticker)?.stock }))
    .filter(({ before, after }) => !before || !after || !sameLots(before, after));
  if (!changes.length) return;
  ownEdit = { id: `${Date.now()}${Math.random()}`, time: Date.now() };
  save(list, [{ ...ownEdit, word, values, changes }, ...edits()]);
}

export const listedName = (ticker) => stocks().find((stock) => stock.ticker === ticker)?.name ?? ticker;

export function add(added) {
  const known = byTicker(stocks()), fresh = added.filter(({ ticker }) => !known.has(ticker)).map(({ ticker, name }) => ({ ticker, name, lots: [] }));
  edit(fresh.length > 1 ? "addedMany" : "added", { name: fresh[0]?.name ?? fresh[0]?.ticker, count: fresh.length }, (list) => [...fresh, ...list]);
}

export const remove = (ticker) => edit("removed", { name: listedName(ticker) }, (list) => list.filter((stock) => stock.ticker !== ticker));

export const setLot = (ticker, place, lot) =>
  edit("amountChanged", { name: listedName(ticker) }, (list) => list.map((stock) => (stock.ticker === ticker ? { ...stock, lots: stock.lots.toSpliced(place, 1, lot) } : stock)));

/** The changes of an edit that can be turned back, each with `from` and `to`. What a later edit has changed again stays. */
function reversible({ changes, isUndone }) {
  const now = byTicker(stocks());
  const turned = changes.map(({ before, after, ...change }) => ({ ...change, ...(isUndone ? { from: before, to: after } : { from: after, to: before }) }));
  return turned.filter(({ ticker, from }) => sameLots(now.get(ticker)?.stock, from) && (!from || now.has(ticker)));
}

export const canToggle = (wanted) => reversible(wanted).length > 0;

/** Undoes an edit, or makes again one that was undone. */
export function toggle(id) {
  const wanted = edits().find((each) => each.id === id), changes = wanted ? reversible(wanted) : [];
  if (!changes.length) return;
  const [now, targets] = [byTicker(stocks()), new Map(changes.map(({ ticker, to }) => [ticker, to]))];
  const list = stocks().map((stock) => (targets.has(stock.ticker) ? targets.get(stock.ticker) : stock)).filter(Boolean);
  for (const { ticker, place, to } of changes) if (to && !now.has(ticker)) list.splice(place, 0, to);
  ownEdit = { id, time: Date.now(), kept: wanted.changes.length - changes.length };
  save(list, edits().map((each) => (each.id === id ? { ...each, isUndone: !each.isUndone } : each)));
}

/** Takes the server's codes and names for what was listed under another spelling, or with no name. */
export function learn(known) {
  const codeOf = (ticker) => known.get(ticker)?.ticker ?? ticker;
  const learnt = (stock) => stock && { ...stock, ticker: codeOf(stock.ticker), name: known.get(stock.ticker)?.name ?? stock.name };
  const list = stocks().map(learnt), places = byTicker(list), twice = list.find(({ ticker }, place) => places.get(ticker).place !== place);
  if (!twice && stocks().every(({ ticker, name }, place) => ticker === list[place].ticker && (name || !list[place].name))) return;
  const renamed = (change) => ({ ...change, ticker: codeOf(change.ticker), before: learnt(change.before), after: learnt(change.after) });
  save([...places.values()].map(({ stock }) => stock), edits().map((each) => ({ ...each, changes: each.changes.map(renamed) })));
  // Two spellings of one stock are added up, which the user must see. Undoing that leaves the older one's amount.
  if (twice) edit("joined", { name: twice.name ?? twice.ticker }, () => list);
}
