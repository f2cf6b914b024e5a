// Which close a row is about, in words.

import { shortDay } from "../core/format.js";
import { t } from "../core/words.js";

export const closeTitle = ({ step, date }, isToday) => t(isToday ? "todaysClose" : step > 1 ? "laterDay" : "nextDay", { count: step, day: shortDay(date) });
