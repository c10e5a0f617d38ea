// The entry point: routing, the top bar and the global shortcuts.

import { renderApiView } from "./api-view.js";
import { getJson, serverEvents, storeToken } from "./api.js";
import { bindCuratorInput } from "./curator.js";
import { setChildren } from "./dom.js";
import { renderExploreView } from "./explore-view.js";
import { renderAsync } from "./feedback.js";
import { formatInteger } from "./format.js";
import { undoLastLabel } from "./labeling.js";
import { addStatusListener, pollServer, startPolling } from "./polling.js";
import { renderQualityView } from "./quality-view.js";
import { AUDIT_QUEUE, PROPOSAL_QUEUE } from "./queue-types.js";
import { renderReviewView } from "./review-view.js";
import { buildRoute, parseCurrentRoute, setPageTitle } from "./routes.js";
import { areShortcutsEnabled, bindShortcuts, setShortcutsEnabled } from "./shortcuts.js";
import { renderTokenForm } from "./token-form.js";
import { renderLabelBadge } from "./triple.js";
import { renderVerdictsView } from "./verdicts-view.js";

/** Each view takes the route's parameters, and a signal that aborts when it is unmounted. */
const VIEWS = {
  review: (parameters, signal) => renderReviewView(PROPOSAL_QUEUE, parameters, signal),
  audit: (parameters, signal) => renderReviewView(AUDIT_QUEUE, parameters, signal),
  explore: renderExploreView,
  quality: (_, signal) => renderAsync(getJson("quality", {}, signal).then(renderQualityView)),
  verdicts: renderVerdictsView,
  api: renderApiView,
};

const findElement = (selector) => document.querySelector(selector);
const tabs = [...document.querySelectorAll("nav a")];
let viewAbortController;

function mountView(renderView) {
  viewAbortController?.abort();
  viewAbortController = new AbortController();
  const main = setChildren(findElement("main"), renderView(viewAbortController.signal));
  (findElement("[data-autofocus]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

function consumeTokenFragment() {
  if (!location.hash.startsWith("#token=")) return;
  storeToken(location.hash.slice("#token=".length));
  history.replaceState(null, "", buildRoute("review"));
}

function showCurrentRoute() {
  consumeTokenFragment();
  const { view, parameters } = parseCurrentRoute();
  const viewName = Object.hasOwn(VIEWS, view) ? view : "review";
  for (const tab of tabs) tab.ariaCurrent = tab.hash === buildRoute(viewName) ? "page" : null;
  setPageTitle(findElement("nav [aria-current]").textContent);
  findElement("#model-replaced").hidden = true;
  mountView((signal) => VIEWS[viewName](parameters, signal));
  pollServer();
}

function showModelStatus({ folder: directory, verdicts: { accepted, rejected } }) {
  const badges = [
    renderLabelBadge(true, `${formatInteger(accepted)} true`),
    renderLabelBadge(false, `${formatInteger(rejected)} false`),
  ];
  setChildren(findElement("#label-counts"), badges);
  setChildren(findElement("#model-directory"), directory);
}

const showShortcutsDialog = () => findElement("#shortcuts").showModal();

// The view reloads only on request, so that no key press labels a triple that has just appeared.
serverEvents.addEventListener("modelchange", () => (findElement("#model-replaced").hidden = false));
serverEvents.addEventListener(
  "unauthorized",
  () => findElement(".token-form") ?? mountView(renderTokenForm),
);
findElement("#model-replaced button").addEventListener("click", () => {
  history.replaceState(null, ""); // discards a saved queue
  showCurrentRoute();
});
findElement("#show-shortcuts").addEventListener("click", showShortcutsDialog);
findElement("#enable-shortcuts").checked = areShortcutsEnabled();
findElement("#enable-shortcuts").addEventListener("change", ({ target }) =>
  setShortcutsEnabled(target.checked),
);
bindCuratorInput(findElement("#curator"));
addStatusListener(showModelStatus);
bindShortcuts({
  u: undoLastLabel,
  "?": showShortcutsDialog,
  ...Object.fromEntries(tabs.map((tab, i) => [i + 1, () => tab.click()])),
});
consumeTokenFragment();
await startPolling();
addEventListener("hashchange", showCurrentRoute);
document.addEventListener("visibilitychange", pollServer);
if (!findElement(".token-form")) showCurrentRoute();
