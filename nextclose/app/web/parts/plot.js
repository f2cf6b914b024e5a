// A uPlot chart of days, with a legend, a readout and a zoom. The x axis counts days, so weekends leave no holes.

import { h, useLayoutEffect, useRef, useState } from "../core/dom.js";
import { language, theme } from "../core/looks.js";
import { t } from "../core/words.js";

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/**
 * Each of `days` has a `date`. `layers(days, add)` adds the series, and gives any other options of uPlot. `add(read, style)`
 * gives the series' number. `legend` has [class, text]. The chart is drawn again when `days` or `variant` changes.
 */
export function Plot({ label, height, days, variant, layers, format, legend, describe }) {
  const frame = useRef(), [width, setWidth] = useState(0), [zoom, setZoom] = useState(null), [hovered, setHovered] = useState(null);
  const within = zoom ? days.filter(({ date }) => date >= zoom[0] && date <= zoom[1]) : [], shown = within.length > 1 ? within : days;
  const size = { width, height: width < 500 ? 0.8 * height : height };
  useLayoutEffect(() => {
    const watcher = new ResizeObserver(([{ contentRect }]) => requestAnimationFrame(() => setWidth(Math.floor(contentRect.width))));
    watcher.observe(frame.current);
    return () => watcher.disconnect();
  }, []);
  useLayoutEffect(() => {
    if (!width) return;
    const plot = draw(frame.current, size, shown, { layers, format, setZoom, setHovered });
    return () => plot.destroy();
  }, [width, theme(), language(), JSON.stringify([shown, variant])]);

  const parts = describe(shown[hovered] ?? shown.at(-1)).filter(Boolean);
  return h(
    "div.chart",
    {},
    h("div.plot", { ref: frame, role: "img", "aria-label": label, style: { height: `${size.height}px` }, onDblClick: () => setZoom(null) }),
    shown !== days && h("button.unzoom", { onClick: () => setZoom(null) }, t("unzoom")),
    h("ul.key", {}, legend.filter(Boolean).map(([kind, text]) => h(`li.${kind}`, {}, text))),
    h("p.readout", {}, parts.map((part) => part.replaceAll(" ", "\u00a0").replace("–", "–\u2060")).join(" · ")),
  );
}

function draw(frame, size, days, { layers, format, setZoom, setHovered }) {
  const data = [days.map((_, place) => place)], series = [{}];
  const { hooks, scales, ...others } = layers(days, (read, style) => {
    data.push(days.map((day, place) => read(day, days[place - 1]) ?? null));
    return series.push({ points: { show: false }, ...style }) - 1;
  });
  function zoom(plot) {
    const { left, width } = plot.select, [first, last] = [left, left + width].map((edge) => plot.posToIdx(edge));
    plot.setSelect({ width: 0, height: 0 }, false);
    if (last > first + 1) setZoom([days[first].date, days[last].date]);
  }
  const axis = { stroke: colour("soft"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false }, font: "12px system-ui" };
  const widest = (_, labels) => 14 + 7.5 * Math.max(...(labels ?? [""]).map((each) => each.length));
  return new uPlot({
    ...size,
    ...others,
    series,
    padding: [8, 0, 0, 38],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { setScale: false } },
    hooks: { ...hooks, setCursor: [({ cursor }) => setHovered(cursor.idx)], setSelect: [zoom] },
    scales: { x: { time: false }, ...scales },
    axes: [
      { ...axis, size: 30, space: 95, incrs: [1, 2, 5, 10, 20, 40, 60, 125, 250, 500, 1000], values: (_, ticks) => ticks.map((tick) => days[tick]?.date ?? "") },
      { ...axis, side: 1, size: widest, values: (_, ticks) => ticks.map(format) },
    ],
  }, data, frame);
}
