// One uPlot chart for fans and past forecasts. The x axis counts trading days, so weekends leave no holes.

import { h } from "./dom.js";
import { compact, span } from "./format.js";
import { t } from "./words.js";

const BANDS = [95, 80, 50];

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** A fan's first point, where every band is the price itself. */
export const fanStart = (price) => Object.fromEntries(["close", ...BANDS.flatMap((band) => [`lo_${band}`, `hi_${band}`])].map((field) => [field, price]));

/**
 * Each day is {date, close, volume, isSplit, forecast, other}, all but the first optional. `forecast` and `other` are rows
 * of the API, by the models `name` and `otherName`. `line` is a price line to drag: {price, onDrag, onDrop}.
 */
export function chart(days, options) {
  const { label, height, bands, name, otherName } = (options = { bands: BANDS, ...options });
  const readout = h("p.readout", {}, describe(days.at(-1), options));
  const plot = h("div.plot", { role: "img", "aria-label": label });
  const has = (field) => days.some((day) => day[field]);
  const key = [
    has("close") && ["close", t("close")],
    has("forecast") && ["median", otherName ? `${name}: ${t("median")}` : t("median")],
    ...bands.toReversed().map((band) => has("forecast") && [`band${band}`, t("band", { band })]),
    otherName && ["other", t("otherModel", { name: otherName })],
    has("isSplit") && ["split", t("split")],
  ];
  const gone = new AbortController();
  let drawn;
  function redraw() {
    if (drawn && !plot.isConnected) {
      watcher.disconnect();
      gone.abort();
    }
    drawn?.destroy();
    if (!plot.isConnected || !plot.clientWidth) return;
    const size = { width: plot.clientWidth, height: plot.clientWidth < 500 ? 0.8 * height : height };
    drawn = draw(plot, size, days, options, (day) => (readout.textContent = describe(day, options)));
  }
  const gauge = h("div"); // as wide as the plot, and not resized by drawing it
  const watcher = new ResizeObserver(() => requestAnimationFrame(redraw));
  watcher.observe(gauge);
  addEventListener("theme", redraw, { signal: gone.signal });
  return h("div", {}, gauge, plot, h("ul.key", {}, key.filter(Boolean).map(([kind, text]) => h(`li.${kind}`, {}, text))), readout);
}

function describe({ date, close, volume, isSplit, forecast, other }, { price, bands, name, otherName }) {
  const figures = (row, model, shown) => (row?.step ? [
    `${otherName ? `${model} ` : ""}${t("median")} ${price(row.close)}`,
    ...shown.map((band) => `${band}%: ${span(row, band, price)}`),
  ] : []);
  return [
    date,
    isSplit && t("split"),
    close && `${t("close")} ${price(close)}`,
    volume && `${t("volume")} ${compact(volume)}`,
    ...figures(forecast, name, otherName ? [80] : bands.toReversed()),
    ...figures(other, otherName, [80]),
  ].filter(Boolean).map((part) => part.replaceAll(" ", "\u00a0").replace("–", "–\u2060")).join(" · ");
}

function draw(plot, size, days, { price, bands, line }, onHover) {
  const data = [days.map((_, place) => place)], series = [{}], fills = [];
  const add = (read, style) => {
    data.push(days.map((day, place) => read(day, days[place - 1]) ?? null));
    return series.push({ points: { show: false }, ...style }) - 1;
  };
  for (const [name, rose] of [["up", true], ["down", false]]) {
    const bars = { scale: "volume", width: 0, fill: `${colour(name)}55`, paths: uPlot.paths.bars({ size: [0.7, 14] }) };
    add((day, before) => (day.close >= before?.close === rose ? day.volume : null), bars);
  }
  for (const band of bands) {
    const edges = ["hi", "lo"].map((edge) => add((day) => day.forecast?.[`${edge}_${band}`], { stroke: "transparent" }));
    fills.push({ series: edges, fill: colour("accent") + { 95: "22", 80: "33", 50: "44" }[band] });
  }
  for (const field of ["lo_80", "close", "hi_80"]) {
    add((day) => day.other?.[field], { stroke: colour("other"), width: days.length > 100 ? 1 : 1.5, dash: field === "close" ? [5, 4] : [] });
  }
  add((day) => day.forecast?.close, { stroke: colour("accent"), width: 1.5, dash: [5, 4] });
  add((day) => day.close, { stroke: colour("ink"), width: 1.75, spanGaps: true, points: { show: days.length < 3, fill: colour("ink") } });

  const axis = { stroke: colour("soft"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false }, font: "12px system-ui" };
  const room = days.some((day) => day.volume) ? 0.25 : 0.06; // under the prices, for the volume
  const widest = Math.max(...days.map((day) => price.plain(day.forecast?.hi_95 ?? day.close ?? 0).length));
  function range(_, least, most) {
    const near = line && line.price > least / 2 && line.price < 2 * most ? line.price : least;
    const [low, high] = [Math.min(least, near), Math.max(most, near)], reach = high - low || 1;
    return [low - room * reach, high + 0.06 * reach];
  }
  const marks = [...days.flatMap((day, place) => (day.isSplit ? [splitMark(place)] : [])), ...(line ? [priceLine(line, price)] : [])];
  return new uPlot({
    ...size,
    series,
    bands: fills,
    padding: [8, 0, 0, 38],
    legend: { show: false },
    cursor: { y: false, points: { show: false } },
    hooks: { setCursor: [({ cursor }) => onHover(days[cursor.idx] ?? days.at(-1))], draw: marks },
    scales: { x: { time: false }, y: { range }, volume: { range: (_, low, high) => [0, 6 * high] } },
    axes: [
      { ...axis, size: 30, space: 95, incrs: [1, 2, 5, 10, 20, 40, 60, 125, 250, 500, 1000], values: (_, ticks) => ticks.map((tick) => days[tick]?.date ?? "") },
      { ...axis, side: 1, size: 14 + 7.5 * widest, values: (_, ticks) => ticks.map((tick) => (tick < 0 && room > 0.1 ? "" : price.plain(tick))) },
    ],
  }, data, plot);
}

function splitMark(place) {
  const mark = h("div.split-mark");
  return (plot) => {
    plot.over.append(mark);
    mark.style.left = `${plot.valToPos(place - 0.5, "x")}px`;
  };
}

function priceLine(line, price) {
  const tag = h("span"), handle = h("div.price-line", {}, tag);
  let plot, at = line.price;
  function place() {
    handle.style.top = `${Math.min(Math.max(plot.valToPos(at, "y"), 0), plot.over.clientHeight)}px`;
    tag.textContent = `↕ ${price(at)}`;
  }
  handle.addEventListener("pointerdown", (event) => {
    event.preventDefault(); // or uPlot would start to zoom
    handle.setPointerCapture(event.pointerId);
  });
  handle.addEventListener("pointermove", (event) => {
    if (!handle.hasPointerCapture(event.pointerId)) return;
    const { top, height } = plot.over.getBoundingClientRect();
    const dragged = price.round(plot.posToVal(Math.min(Math.max(event.clientY - top, 0), height), "y"));
    if (dragged > 0) line.onDrag((at = dragged));
    place();
  });
  handle.addEventListener("lostpointercapture", () => at !== line.price && line.onDrop(at));
  return (drawn) => {
    (plot = drawn).over.append(handle);
    place();
  };
}
