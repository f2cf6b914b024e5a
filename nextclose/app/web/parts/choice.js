// A labelled list to choose from.

import { change } from "../core/address.js";
import { labelled, select } from "../core/dom.js";
import { t } from "../core/words.js";

/** Without `choose`, what is chosen goes into the address, under `id`. */
export const choice = (id, word, options, chosen, choose = (value) => change({ [id]: value })) => labelled(t(word), select({ id }, options, chosen, choose));

export const dayOptions = (counts = [1, 5, 10, 20]) => counts.map((count) => [`${count}`, t("dayCount", { count })]);
