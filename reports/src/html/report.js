// Filters, links into closed sections, and copy buttons. The page reads well without any of them.
/* global document, window */
"use strict";

const FEW_ENOUGH_TO_OPEN = 20;
const form = document.querySelector(".filters");
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const textOf = (...parts) => parts.map((part) => part.textContent).join(" ").toLowerCase();

const requirements = all(".requirement").map((element) => {
  const text = textOf(element.querySelector(".title"), element.querySelector(".statement"));
  const cases = all(".case", element).map((item) => ({
    element: item,
    text: `${text} ${textOf(...all(":scope > :is(summary, .message-text, .quiet)", item))}`,
  }));
  return { element, text, cases };
});

function filter() {
  const words = form.elements.search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const verdicts = all(":checked", form).map((box) => box.value);
  const matches = (text, verdict) =>
    words.every((word) => text.includes(word)) && (verdicts.length === 0 || verdicts.includes(verdict));

  for (const { element, text, cases } of requirements) {
    for (const item of cases) item.element.hidden = !matches(item.text, item.element.dataset.verdict);
    element.hidden = cases.length > 0 ? cases.every((item) => item.element.hidden) : !matches(text, null);
  }
  for (const role of all(".role")) role.hidden = !role.querySelector(".requirement:not([hidden])");

  const shown = all(".case:not([hidden])").length;
  const filtered = words.length + verdicts.length > 0;
  for (const { element } of requirements) element.open = filtered && shown <= FEW_ENOUGH_TO_OPEN;
  form.querySelector("output").value = filtered ? `${shown} of ${all(".case").length} cases` : "";
}

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  if (target.closest("[hidden]")) {
    form.reset();
    filter();
  }
  for (let part = target.closest("details"); part; part = part.parentElement.closest("details")) part.open = true;
  target.scrollIntoView();
  target.querySelector(":scope > summary")?.focus({ preventScroll: true });
}

function copy(button) {
  const command = button.previousElementSibling;
  window.getSelection().selectAllChildren(command);
  window.navigator.clipboard?.writeText(command.textContent).then(
    () => (button.textContent = "Copied"),
    () => (button.textContent = "Selected"),
  );
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
window.addEventListener("hashchange", () => reveal(window.location.hash));
document.addEventListener("click", ({ target }) => {
  // A link to where the page already is fires no hashchange.
  if (target.closest("a")?.hash === window.location.hash) reveal(window.location.hash);
  if (target.matches(".command button")) copy(target);
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === form.elements.search) return;
  event.preventDefault();
  form.elements.search.focus();
});
document.body.classList.add("with-script");
reveal(window.location.hash);
