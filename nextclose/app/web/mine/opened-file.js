// A holdings file that has been read: what it would change and what it leaves out. Nothing changes until the user accepts.

import { useAnswer } from "../core/answer.js";
import { upload } from "../core/api.js";
import { busy, h, note, titled, useState } from "../core/dom.js";
import { noticeText } from "../core/explain.js";
import { closeHoldingsFile } from "../core/files.js";
import { t } from "../core/words.js";
import { nameOf } from "../parts/cells.js";
import { choice } from "../parts/choice.js";
import { shortfall } from "../parts/problem.js";
import { table } from "../parts/table.js";
import { amountText } from "./amount.js";
import { edit, merged, sameLots, stocks } from "./list.js";

// By way of taking a file: whether a stock keeps the amounts that it has.
const KEEPS = { update: (isInFile) => !isInFile, addUp: () => true, replace: () => false };

function lotsOf({ shares, value, currency, price }) {
  const stated = currency && { currency };
  return shares ? [{ shares, ...(price && { price }), ...stated }] : value ? [{ value, ...stated }] : [];
}

function taken(list, read, way) {
  const inFile = new Set(read.map(({ ticker }) => ticker));
  return merged([...list.map((stock) => (KEEPS[way](inFile.has(stock.ticker)) ? stock : { ...stock, lots: [] })), ...read]);
}

export function OpenedFile({ file }) {
  const answer = useAnswer("file", () => upload("holdings/file", file)), [way, setWay] = useState("update");
  const cancel = h("button", { onClick: closeHoldingsFile }, t("cancel"));
  const card = (...content) => h("section.card.opened", { id: "opened", ...busy(answer) }, titled(file.name), ...content);
  if (!answer.value) return card(shortfall(answer), cancel);

  const { positions, left_out, netted } = answer.value, read = merged(positions.map((each) => ({ ticker: each.ticker, name: each.name, lots: lotsOf(each) })));
  const [before, inFile] = [stocks(), read].map((list) => new Map(list.map((stock) => [stock.ticker, stock])));
  const rows = taken(stocks(), read, way).filter((stock) => inFile.has(stock.ticker) || !sameLots(stock, before.get(stock.ticker)));
  const amountIn = (list) => ({ ticker }) => amountText(list.get(ticker) ?? { lots: [] }), hasAmounts = stocks().some(({ lots }) => lots.length);
  const columns = [
    { title: t("name"), cell: (stock) => [nameOf(stock), stock.name && h("small", {}, stock.ticker)] },
    { title: t("inTheFile"), cell: amountIn(inFile) },
    ...(hasAmounts ? [{ title: t("heldNow"), cell: amountIn(before) }, { title: t("heldAfter"), cell: (stock) => h("strong", {}, amountText(stock)) }] : []),
  ];
  function accept() {
    edit("fileTaken", { name: file.name }, (list) => taken(list, read, way));
    closeHoldingsFile();
  }
  return card(
    h("p", {}, t("holdingsRead", { count: read.length })),
    left_out.length > 0 && h("div.notice", { role: "note" }, t("linesLeftOut", { count: left_out.length }), h("ul.lines", {}, left_out.map((line) => h("li", {}, line)))),
    netted && note(noticeText({ code: "netted_trades", values: {} })),
    table(file.name, columns, rows),
    h("div.row", {}, hasAmounts && choice("way", "howToTake", Object.keys(KEEPS).map((each) => [each, t(`take_${each}`)]), way, setWay), h("button.primary", { onClick: accept }, t("accept")), cancel),
  );
}
