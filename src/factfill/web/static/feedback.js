// Toasts, and the loading, empty and error states.

import { createElement, setChildren } from "./dom.js";
import { capitalizeText } from "./format.js";

const TOAST_DURATION_MS = 4000;
const DETAILED_TOAST_DURATION_MS = 12_000;
let toastTimer;

/**
 * Screen readers announce the toast. If `kind` is "error", it stays until it is dismissed, and if
 * it is "saving", until it is replaced. `detail` is a second line.
 */
export function showToast(text, { kind = "success", detail } = {}) {
  const container = document.querySelector("#toasts");
  const dismissToast = () => setChildren(container);
  setChildren(
    container,
    createElement(
      "p",
      { class: `toast ${kind}` },
      createElement("span", {}, text),
      detail && createElement("small", {}, detail),
      kind === "error" &&
        createElement("button", { type: "button", onclick: dismissToast }, "Dismiss"),
    ),
  );
  clearTimeout(toastTimer);
  if (kind === "success")
    toastTimer = setTimeout(dismissToast, detail ? DETAILED_TOAST_DURATION_MS : TOAST_DURATION_MS);
}

/** Renders a button that is replaced by the content that `loadContent` resolves to. */
export function renderMoreButton(text, loadContent) {
  async function onclick() {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    try {
      const content = setChildren(new DocumentFragment(), await loadContent());
      const firstLink = content.querySelector("a");
      button.replaceWith(content);
      firstLink?.focus({ preventScroll: true });
    } catch (error) {
      button.ariaBusy = null;
      if (button.isConnected) showToast(`No more rows: ${error.message}`, { kind: "error" });
    }
  }
  const button = createElement("button", { type: "button", class: "more ghost", onclick }, text);
  return button;
}

export const renderEmptyState = (title, text) =>
  createElement(
    "div",
    { class: "empty-state" },
    createElement("h2", {}, title),
    createElement("p", {}, text),
  );

export const renderError = (error) =>
  createElement("p", { class: "error-message", role: "alert" }, capitalizeText(error.message));

/** Returns a placeholder that is filled with the content or the error of `promise`. */
export function renderAsync(promise) {
  const container = createElement(
    "div",
    { "aria-busy": "true" },
    createElement("p", { class: "loading" }, "Loading…"),
  );
  promise
    .catch(renderError)
    .then((content) => setChildren(container, content).removeAttribute("aria-busy"));
  return container;
}
