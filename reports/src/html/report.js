// Filters, links into closed sections, the way back from them, and copy buttons.
// The page reads well without any of them.
/* global document, window, HTMLElement */
"use strict";

const FEW_ENOUGH_TO_OPEN = 20;
const COPIED_MILLISECONDS = 1500;
const RESTING_MILLISECONDS = 300;
const form = document.forms[0];
const [search, ...verdictBoxes] = form.querySelectorAll("input");
const [count] = form.querySelectorAll("output");
const sections = [...document.querySelectorAll("details")];

/** @type {(root: ParentNode, selector: string) => HTMLElement[]} */
const all = (root, selector) => [.../** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll(selector))];

/** @type {(root: ParentNode, selector: string) => string} */
const textOf = (root, selector) => all(root, selector).map((part) => part.textContent).join(" ").toLowerCase();

const requirements = all(document, ".requirement").map((element) => {
  const text = textOf(element, ".title, .statement");
  const cases = all(element, ".case").map((item) => ({
    element: item,
    text: `${text} ${textOf(item, ":scope > :is(summary, .message-text, .quiet)")}`,
  }));
  return { element, text, cases };
});

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const verdicts = verdictBoxes.filter((box) => box.checked).map((box) => box.value);
  /** @type {(text: string, verdict?: string) => boolean} */
  const matches = (text, verdict = "") =>
    words.every((word) => text.includes(word)) && (verdicts.length === 0 || verdicts.includes(verdict));

  for (const { element, text, cases } of requirements) {
    for (const item of cases) item.element.hidden = !matches(item.text, item.element.dataset.verdict);
    element.hidden = cases.length > 0 ? cases.every((item) => item.element.hidden) : !matches(text);
  }
  for (const role of all(document, ".role")) role.hidden = !role.querySelector(".requirement:not([hidden])");

  const shown = all(document, ".case:not([hidden])").length;
  const filtered = words.length + verdicts.length > 0;
  for (const { element } of requirements) element.toggleAttribute("open", filtered && shown <= FEW_ENOUGH_TO_OPEN);
  count.value = filtered ? `${shown} of ${all(document, ".case").length} cases` : "";
}

/**
 * Opens everything around `target`, and drops a filter that hides it or a part of it.
 * @param {HTMLElement} target
 */
function reveal(target) {
  if (target.closest("[hidden]") || (target.matches(".requirement") && target.querySelector("[hidden]"))) {
    form.reset();
    filter();
  }
  for (const section of sections) if (section.contains(target)) section.open = true;
  target.scrollIntoView();
  all(target, ":scope > summary")[0]?.focus({ preventScroll: true });
}

/** Keeps what the reader sees in this entry of the browser's history, for Back and for a reload. */
function remember() {
  const view = {
    search: search.value,
    verdicts: verdictBoxes.map((box) => box.checked),
    open: sections.flatMap((section, index) => (section.open ? [index] : [])),
    sections: sections.length,
    scroll: window.scrollY,
  };
  window.history.replaceState(view, "");
}

/** Shows what this entry of the history remembers or, if it is new, what its address points at. */
function arrive() {
  const view = window.history.state;
  if (view?.sections === sections.length) {
    search.value = view.search;
    verdictBoxes.forEach((box, index) => (box.checked = view.verdicts[index]));
    filter();
    const open = new Set(view.open);
    sections.forEach((section, index) => (section.open = open.has(index)));
    window.scrollTo(0, view.scroll);
    return;
  }
  const target = document.getElementById(window.location.hash.slice(1).replaceAll(/%2F/gi, "/"));
  if (target) reveal(target);
}

/** @param {HTMLElement} button */
async function copy(button) {
  const named = document.getElementById(button.dataset.copy ?? "");
  const source = named ?? /** @type {HTMLElement} */ (button.previousElementSibling);
  let isCopied = true;
  try {
    await window.navigator.clipboard.writeText(source.textContent);
  } catch {
    // A page that is served over plain HTTP, or framed, has no such clipboard.
    /** @type {(event: ClipboardEvent) => void} */
    const supply = (event) => {
      event.clipboardData?.setData("text/plain", source.textContent);
      event.preventDefault();
    };
    document.addEventListener("copy", supply);
    isCopied = document.execCommand("copy");
    document.removeEventListener("copy", supply);
  }
  if (!isCopied) {
    reveal(source);
    window.getSelection()?.selectAllChildren(source);
  }
  const label = (button.dataset.label ??= button.textContent);
  button.textContent = isCopied ? "Copied" : "Selected";
  window.setTimeout(() => (button.textContent = label), COPIED_MILLISECONDS);
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", (event) => {
  const { target, ctrlKey, metaKey, shiftKey } = event;
  if (!(target instanceof HTMLElement)) return;
  if (target.matches("[data-copy]")) copy(target);
  const link = target.closest("a");
  if (!link || ctrlKey || metaKey || shiftKey) return;
  event.preventDefault();
  remember();
  window.history.pushState(null, "", link.hash);
  arrive();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
});
let resting = 0;
for (const change of ["scroll", "input", "click"]) {
  document.addEventListener(change, () => {
    window.clearTimeout(resting);
    resting = window.setTimeout(remember, RESTING_MILLISECONDS);
  });
}
window.addEventListener("popstate", arrive);
window.history.scrollRestoration = "manual";
document.body.classList.add("with-script");
arrive();
