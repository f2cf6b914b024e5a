// The API key, which is kept until the tab closes, and the question for it.

import { redraw } from "./drawing.js";

let question = null, isDeclined = false;

export const apiKey = () => sessionStorage.getItem("key");

/** While one is wanted: {wasWrong, answer(key)}. */
export const keyQuestion = () => question;

/** Whether one was given. Requests that are refused at the same time share one question. */
export async function askForKey() {
  if (isDeclined) return false;
  if (!question) {
    const { promise, resolve } = Promise.withResolvers();
    question = { promise, wasWrong: Boolean(apiKey()), answer: resolve };
    promise.then((key) => {
      if (key) sessionStorage.setItem("key", key);
      [question, isDeclined] = [null, !key];
      redraw();
    });
    redraw();
  }
  return Boolean(await question.promise);
}

addEventListener("again", () => (isDeclined = false));
