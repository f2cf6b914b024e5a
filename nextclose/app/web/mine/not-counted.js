// The holdings that a reply leaves out, under their names in the list.

import { note } from "../core/dom.js";
import { t } from "../core/words.js";
import { listedName } from "./list.js";

export const notCounted = ({ errors }) => errors.length > 0 && note(t("notCounted", { names: errors.map(({ requested }) => listedName(requested)) }));
