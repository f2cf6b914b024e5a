// A labelled list to choose from.

import { change } from "./address.js";
import { labelled, select } from "./dom.js";
import { t } from "./words.js";

/** Without `onchange`, what is chosen goes into the address, under `id`. */
export const choice = (id, word, options, chosen, onchange = (value) => change({ [id]: value })) =>
  labelled(t(word), select(id, options, chosen, onchange));

export const dayOptions = (counts = [1, 5, 10, 20]) => counts.map((count) => [`${count}`, t("dayCount", { count })]);
