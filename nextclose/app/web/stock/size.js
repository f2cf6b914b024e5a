// The size: how many shares keep a loss within what the user can bear.

import { h, labelled, note, titled } from "../core/dom.js";
import { noticeText, problemText } from "../core/explain.js";
import { priceNow } from "../core/forecasts.js";
import { moneyOf, shortDay } from "../core/format.js";
import { store, stored } from "../core/stored.js";
import { typedIn } from "../core/typed.js";
import { t } from "../core/words.js";
import { positionsOf, stocks } from "../mine/list.js";
import { notCounted } from "../mine/not-counted.js";
import { Field } from "../parts/field.js";
import { lossOf } from "./snapshot.js";
import { byModel } from "./stop.js";

const LARGEST_LOSS = 1e15;

export function sizeCard(shown) {
  const { made, asked, size } = shown, losses = stored("losses", {}), loss = lossOf(made, losses);
  const money = moneyOf({ currency: made.currency, gross: loss });
  function read(text) {
    const number = Math.abs(typedIn(made.currency, text));
    return number > 0 && number < LARGEST_LOSS ? number : undefined;
  }
  const field = { id: "loss", size: 12, value: money(loss), read, complaint: t("lossWanted", { example: money(lossOf(made, {})) }) };
  const toggle = h("input", { id: "beside", type: "checkbox", checked: Boolean(stored("sizeBeside")), onChange: ({ target }) => store("sizeBeside", target.checked) });
  return h(
    "section.card",
    { id: "size" },
    titled(t("size"), !asked.as_of && positionsOf(stocks()).length > 0 && h("label.check", {}, toggle, t("besideMine"))),
    h(
      "div.fields",
      {},
      labelled(t(asked.positions.length ? "lossOfAll" : "lossLimit"), h(Field, { ...field, onValue: (number) => store("losses", { ...losses, [made.currency]: number }) })),
      !size.problem && h("strong.worth", { id: "shares" }, t("shareCount", { count: Math.abs(size.shares) })),
    ),
    size.problem ? h("p", { role: "alert" }, problemText(size.problem)) : sentences(shown, money),
  );
}

function sentences(shown, money) {
  const { made, asked, size, touch } = shown, atTheStop = size.shares * (priceNow(made) - touch.price);
  const values = { value: money(Math.abs(size.value)), day: shortDay(size.date), var: money(size.var), before: money(size.var_before), loss: money(atTheStop) };
  return [
    size.shares !== 0 && h("p", {}, t(asked.positions.length ? "sizeBeside" : "sizeAlone", values), atTheStop > 0 && ` ${t("lossAtStop", values)}`, byModel(shown)),
    size.notices.filter(({ code }) => ["no_room", "large_size"].includes(code)).map((notice) => note(noticeText(notice))),
    notCounted(size),
  ];
}
