// A part of a page that waits for the server by itself, and shows its own failure.

import { h, put } from "./dom.js";
import { problemCard } from "./problem.js";
import { t } from "./words.js";

export function slot(id) {
  const element = h("div.slot", { id });
  let turn = 0;
  element.fill = async (make) => {
    const mine = ++turn;
    element.setAttribute("aria-busy", "true");
    if (!element.children.length) element.append(h("p.soft.loading", {}, t("loading")));
    const content = await make().catch((problem) => problemCard(problem));
    if (mine !== turn) return; // the user has moved on
    put(element, content);
    element.removeAttribute("aria-busy");
  };
  return element;
}

/** What a request gives, or nothing where another part shows its failure. */
export const orNothing = async (request) => {
  try {
    return await request;
  } catch {
    return undefined;
  }
};
