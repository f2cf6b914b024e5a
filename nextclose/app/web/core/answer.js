// What the server says to a question, kept up to date for as long as it is shown.

import { useEvents, useLayoutEffect, useRef, useState } from "./dom.js";
import { isPassing } from "./explain.js";

/** How soon what lacks only a part, for a passing cause, is asked again. */
export const FILLING_MS = 5000;
const RETRY_MS = 10_000, LONGEST_REST_MS = 20_000;

/** Asks again whatever has failed. */
export const tryAgain = () => dispatchEvent(new Event("again"));

/**
 * {value, problem, isLoading}. `load(lastValue)` is called when `question` changes, and not at all while that is falsy.
 * `pace(value)` is the milliseconds until it is called again, if it is to be. A hidden tab asks nothing until it wakes.
 * A refresh that fails for a passing cause keeps the last value, beside its problem.
 */
export function useAnswer(question, load, pace = () => null) {
  const [answer, setAnswer] = useState({}), asking = useRef(null), id = question ? JSON.stringify(question) : undefined;
  useLayoutEffect(() => {
    if (!id) return setAnswer({});
    const own = (asking.current = keepAsking(load, pace, (found) => setAnswer({ id, ...found })));
    return () => own.stop();
  }, [id]);
  useEvents(["visibilitychange", "online", "again"], ({ type }) => {
    const isWanted = id && !document.hidden && (type === "again" ? answer.problem || asking.current.isDue() : asking.current.isDue());
    // What slept may be hours old, so it is dimmed until the new answer comes.
    if (isWanted && asking.current.ask()) setAnswer((old) => ({ ...old, id: undefined }));
  });
  return { ...(id && answer), isLoading: Boolean(id) && answer.id !== id };
}

/** The same, for what is costly and far down a page. It is asked only while the element that takes `ref` is in sight. */
export function useAnswerInSight(question, load) {
  const ref = useRef(), asked = useRef(null), [isInSight, setInSight] = useState(false);
  useLayoutEffect(() => {
    const watcher = new IntersectionObserver((entries) => setInSight(entries.at(-1).isIntersecting), { rootMargin: "100px" });
    watcher.observe(ref.current);
    return () => watcher.disconnect();
  }, []);
  if (isInSight) asked.current = question;
  return { ref, ...useAnswer(asked.current, load) };
}

function keepAsking(load, pace, tell) {
  let timer, value, wait, isUnderWay = false, isStopped = false;
  async function refresh() {
    const started = performance.now();
    let problem;
    try {
      value = await load(value);
    } catch (refusal) {
      if (refusal instanceof Error) console.error(refusal);
      [problem, value] = [refusal, isPassing(refusal) ? value : undefined];
    }
    isUnderWay = false;
    if (isStopped) return;
    tell({ value, problem });
    wait = problem ? isPassing(problem) && RETRY_MS : pace(value);
    const rest = Math.min(3 * (performance.now() - started), LONGEST_REST_MS); // a large request leaves the server to others
    if (wait) timer = setTimeout(() => document.hidden || ask(), Math.max(wait, rest));
  }
  function ask() {
    if (isUnderWay) return false;
    clearTimeout(timer);
    isUnderWay = true;
    refresh();
    return true;
  }
  ask();
  return { ask, isDue: () => Boolean(wait), stop: () => (clearTimeout(timer), (isStopped = true)) };
}
