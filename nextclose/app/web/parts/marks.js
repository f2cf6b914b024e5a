// What is laid over a chart. Each of these gives a function of the uPlot.

function lay(plot, className, style) {
  const element = plot.over.appendChild(Object.assign(document.createElement("div"), { className }));
  Object.assign(element.style, style);
  return element;
}

const across = (plot, place) => Math.min(Math.max(plot.valToPos(place, "x"), 0), plot.over.clientWidth);

export const splitMarks = (days) => (plot) =>
  days.forEach((day, place) => day.isSplit && lay(plot, "split-mark", { left: `${across(plot, place - 0.5)}px` }));

export const haltMarks = (days) => (plot) => days.forEach((day, first) => {
  if (!day.isHalted || days[first - 1]?.isHalted) return;
  let last = first;
  while (days[last + 1]?.isHalted) last++;
  const left = across(plot, first - 0.5);
  lay(plot, "halt-mark", { left: `${left}px`, width: `${across(plot, last + 0.5) - left}px` });
});

export const priceLine = (line, price) => (plot) => {
  const handle = lay(plot, "price-line"), tag = handle.appendChild(document.createElement("span"));
  let at = line.price;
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
    if (dragged > 0) at = dragged;
    place();
  });
  handle.addEventListener("pointerup", () => at !== line.price && line.onDrop(at));
  place();
};
