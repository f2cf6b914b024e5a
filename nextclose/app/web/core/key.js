// The API key, which is kept until the tab closes, and the question for it.

import { redraw } from "./drawing.js";

let question = null, isDeclined = false, tab = {};
try {
  tab = sessionStorage;
} catch {
  // The browser blocks storage, so the key lasts as long as the page.
}

export const apiKey = () => tab.nextcloseKey;

/** While one is wanted: {wasWrong, answer(key)}. */
export const keyQuestion = () => question;

/** Whether one was given. Requests that are refused at the same time share one question. */
export async function askForKey() {
  if (isDeclined) return false;
  if (!question) {
    const { promise, resolve } = Promise.withResolvers();
    question = { promise, wasWrong: Boolean(apiKey()), answer: resolve };
    promise.then((key) => {
      if (key) tab.nextcloseKey = key;
      [question, isDeclined] = [null, !key];
      redraw();
    });
    redraw();
  }
  return Boolean(await question.promise);
}

addEventListener("again", () => (isDeclined = false));
