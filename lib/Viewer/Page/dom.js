// Making and finding elements. Strings only ever become text nodes.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Fills a select with [value, text] pairs, and keeps its value if that is among them. */
export function offer(select, options, otherwise = options[0]?.[0]) {
  const before = select.value;
  select.replaceChildren(...options.map(([value, text]) => make("option", { value }, text)));
  select.value = options.some(([value]) => String(value) === before) ? before : otherwise;
}

/** The value of a group of radio buttons. */
export const chosen = (id) => byId(id).querySelector(":checked")?.value;

export function choose(id, value) {
  for (const input of byId(id).querySelectorAll("input")) input.checked = input.value === value;
}

/** Whole numbers in full, and others to a few digits. */
export function spell(number, digits = 4) {
  if (typeof number !== "number" || Number.isInteger(number)) return String(number);
  const size = Math.abs(number);
  if (size < 1e-3 || size >= 1e9) return number.toExponential(digits - 1);
  return size >= 10 ** digits ? number.toFixed(0) : number.toPrecision(digits);
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

let noticeTimer;
export function notify(text, ok = true) {
  const notice = Object.assign(byId("notice"), { textContent: text, hidden: false });
  notice.classList.toggle("bad", !ok);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.hidden = true), ok ? 3000 : 12000);
}
