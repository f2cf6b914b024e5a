// One uPlot chart for the fan and the track record. The x axis counts trading days, so weekends leave no holes.

import { h } from "./dom.js";
import { compact, span } from "./format.js";
import { t } from "./words.js";

const BANDS = [95, 80, 50];

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/**
 * Each day is {date, close, volume, forecast, other}, any of the last four missing.
 * `forecast` and `other` are rows of the API.
 */
export function chart(days, { price, label, height, bands = BANDS, otherName }) {
  const readout = h("p.readout", {}, describe(days.at(-1), price, bands));
  const plot = h("div.plot", { role: "img", "aria-label": label });
  const entries = [
    ["close", t("close")],
    ["median", t("median")],
    ...bands.toReversed().map((band) => [`band${band}`, t("band", { band })]),
    ...(otherName ? [["other", t("otherModel", { name: otherName })]] : []),
  ];
  let drawn;
  const watcher = new ResizeObserver(() => {
    const size = { width: plot.clientWidth, height: plot.clientWidth < 500 ? 0.8 * height : height };
    if (drawn && !plot.isConnected) {
      watcher.disconnect();
      drawn.destroy();
    } else if (drawn) {
      drawn.setSize(size);
    } else if (plot.isConnected) {
      drawn = draw(plot, size, days, bands, price, (day) => (readout.textContent = describe(day, price, bands)));
    }
  });
  watcher.observe(readout); // as wide as the plot, and not resized by drawing it
  return h("div", {}, plot, h("ul.key", {}, entries.map(([kind, text]) => h(`li.${kind}`, {}, text))), readout);
}

function describe({ date, close, volume, forecast, other }, price, bands) {
  const isAhead = forecast?.step;
  return [
    date,
    close && `${t("close")} ${price(close)}`,
    volume && `${t("volume")} ${compact(volume)}`,
    isAhead && `${t("median")} ${price(forecast.close)}`,
    ...(isAhead ? bands.toReversed().map((band) => `${band}%: ${span(forecast, band, price)}`) : []),
    other?.step && `${t("compare")} 80%: ${span(other, 80, price)}`,
  ].filter(Boolean).map((part) => part.replaceAll(" ", "\u00a0").replace("–", "–\u2060")).join(" · ");
}

function draw(plot, size, days, bands, price, onHover) {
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
    add((day) => day.other?.[field], { stroke: colour("other"), width: 1.5, dash: field === "close" ? [5, 4] : [] });
  }
  add((day) => day.forecast?.close, { stroke: colour("accent"), width: 1.5, dash: [5, 4] });
  add((day) => day.close, { stroke: colour("ink"), width: 1.75, points: { show: days.length < 3, fill: colour("ink") } });

  const axis = { stroke: colour("soft"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false }, font: "12px system-ui" };
  const room = days.some((day) => day.volume) ? 0.25 : 0.06; // under the prices, for the volume
  const widest = price(Math.max(...days.map((day) => day.forecast?.hi_95 ?? day.close ?? 0)));
  const hover = ({ cursor }) => onHover(days[cursor.idx] ?? days.at(-1));
  return new uPlot({
    ...size,
    series,
    bands: fills,
    padding: [8, 0, 0, 38],
    legend: { show: false },
    cursor: { y: false, points: { show: false } },
    hooks: { setCursor: [hover] },
    scales: {
      x: { time: false },
      y: { range: (_, low, high) => [low - room * (high - low), high + 0.04 * (high - low)] },
      volume: { range: (_, low, high) => [0, 6 * high] },
    },
    axes: [
      { ...axis, size: 30, space: 95, incrs: [1, 2, 5, 10, 20, 40, 60, 125, 250, 500, 1000], values: (_, ticks) => ticks.map((tick) => days[tick]?.date ?? "") },
      { ...axis, side: 1, size: 14 + 7.5 * widest.length, values: (_, ticks) => ticks.map((tick) => (tick > 0 ? price(tick) : "")) },
    ],
  }, data, plot);
}
