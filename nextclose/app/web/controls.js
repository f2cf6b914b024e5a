// The choices of a forecast: its day, its length, its models, and a file's market.

import { change } from "./address.js";
import { get } from "./api.js";
import { choice, dayOptions } from "./choice.js";
import { h, labelled, put } from "./dom.js";
import { orNothing } from "./slot.js";
import { t } from "./words.js";

const TYPING_PAUSE = 900;

export function controls() {
  const day = dayField(), others = h("div.contents");
  async function update({ as_of = "", horizon = "10", model = "", compare = "", overnight = "", market = "", file }, asked) {
    day.show(as_of);
    const shown = location.search;
    const [catalogue, status, series] = await Promise.all([get("models"), file && get("status"), asked.past].map(orNothing));
    if (shown !== location.search) return;
    const names = [...new Set([...(catalogue?.models ?? []).map((card) => card.name), model, compare])].filter(Boolean).map((name) => [name, name]);
    const markets = (status?.markets ?? []).map((each) => [each.market, each.market === "OTHER" ? t("otherMarketName") : each.market]);
    const days = dayOptions(Array.from({ length: 20 }, (_, place) => place + 1));
    put(
      others,
      as_of && series?.market === "KRX" && choice("overnight", "timeOfDay", [["", t("evening")], ["true", t("nextMorning")]], overnight),
      choice("horizon", "daysAhead", days, horizon),
      choice("model", "model", [["", t("defaultModel")], ...names], model),
      choice("compare", "compare", [["", t("none")], ...names], compare),
      file && choice("market", "market", [["", t("fromTheFile")], ...markets], market),
    );
  }
  return { element: h("section.card.row.choices", {}, labelled(t("pastDay"), day.field), others), update };
}

/** Each digit is a change, and most are of a day that is not meant. So typing counts when it stops, and leaves one Back entry. */
function dayField() {
  const field = h("input", { id: "as-of", type: "date", max: "9999-12-31" });
  let timer, shown, isBeingTyped = false, hasMoved = false;
  function settle() {
    clearTimeout(timer);
    const isDay = field.value ? field.value >= "1900" : !field.validity.badInput;
    if (!field.isConnected || !isDay || field.value === shown) return;
    shown = field.value;
    change({ as_of: shown, ...(!shown && { overnight: "" }) }, { replace: hasMoved });
    hasMoved = isBeingTyped;
  }
  function show(day) {
    if (day !== shown) [field.value, shown, hasMoved] = [day, day, false];
  }
  field.addEventListener("keydown", ({ key }) => {
    isBeingTyped = true;
    clearTimeout(timer);
    timer = setTimeout(settle, key === "Enter" ? 0 : TYPING_PAUSE);
  });
  field.addEventListener("change", () => isBeingTyped || settle());
  for (const name of ["blur", "pointerdown"]) {
    field.addEventListener(name, () => {
      if (isBeingTyped) settle();
      isBeingTyped = hasMoved = false;
    });
  }
  return { field, show };
}
