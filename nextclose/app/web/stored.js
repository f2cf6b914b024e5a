// What this browser keeps: the user's stocks, and choices such as a sort order.

const thisVisit = new Map(); // for a browser that refuses to store anything

export function stored(name, otherwise) {
  try {
    return JSON.parse(localStorage.getItem(`nextclose.${name}`)) ?? thisVisit.get(name) ?? otherwise;
  } catch {
    return thisVisit.get(name) ?? otherwise;
  }
}

export function store(name, value) {
  try {
    localStorage.setItem(`nextclose.${name}`, JSON.stringify(value));
  } catch {
    thisVisit.set(name, value);
  }
}
