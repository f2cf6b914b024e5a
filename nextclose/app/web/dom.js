// Children that are strings become text nodes, so a name from a file or a provider is never markup.

export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const isSvg = ["svg", "polygon", "line"].includes(name);
  const element = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(key, value);
  }
  element.append(...nodes(children));
  return element;
}

const nodes = (content) => [content].flat(Infinity).filter(Boolean);

/** Replaces the children, and keeps the focus on a control that comes back. */
export function put(element, ...content) {
  const focused = element.contains(document.activeElement) && document.activeElement.id;
  element.replaceChildren(...nodes(content));
  if (focused) document.getElementById(focused)?.focus();
}

/** Columns are {title, cell(row), minor}; a minor column is hidden on a phone. */
export function table(label, columns, rows) {
  const cell = (tag, column, attributes, content) => h(tag + (column.minor ? ".minor" : ""), attributes, content);
  const head = columns.map((column) => cell("th", column, { scope: "col", "aria-sort": column.sort }, column.title));
  const body = rows.map((row) => h("tr", {}, columns.map((column) => cell("td", column, {}, column.cell(row)))));
  const content = h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
  return h("div.scroll", { tabindex: 0, role: "region", "aria-label": label }, content);
}

export const labelled = (label, control) => h("label", {}, h("span", {}, label), control);

export function select(id, options, chosen, onchange) {
  const choices = options.map(([value, text]) => h("option", { value, selected: value === chosen && "" }, text));
  return h("select", { id, onchange: (event) => onchange(event.target.value) }, choices);
}

export const titled = (title, ...controls) => h("div.row.spread", {}, h("h2", {}, title), h("div.row", {}, controls));
