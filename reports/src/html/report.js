// Filters, links into closed sections, and copy buttons. The page reads well without any of them.
/* global document, window, Element */
"use strict";

const FEW_ENOUGH_TO_OPEN = 20;
const form = document.forms[0];
const [search, ...verdictBoxes] = form.querySelectorAll("input");
const [count] = form.querySelectorAll("output");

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

/** Shows what the address points at, however it was hidden. */
function reveal() {
  const target = document.getElementById(window.location.hash.slice(1));
  if (!target) return;
  if (target.closest("[hidden]")) {
    form.reset();
    filter();
  }
  for (const section of document.querySelectorAll("details")) section.open ||= section.contains(target);
  target.scrollIntoView();
  all(target, ":scope > summary")[0]?.focus({ preventScroll: true });
}

/** @param {Element} button */
function copy(button) {
  const command = button.previousElementSibling ?? button;
  window.getSelection()?.selectAllChildren(command);
  window.navigator.clipboard?.writeText(command.textContent).then(
    () => (button.textContent = "Copied"),
    () => (button.textContent = "Selected"),
  );
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
window.addEventListener("hashchange", reveal);
document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  // A link to where the page already is fires no hashchange.
  if (target.closest("a")?.hash === window.location.hash) reveal();
  if (target.matches(".command button")) copy(target);
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
});
document.body.classList.add("with-script");
reveal();
