// The Verdicts view: a filtered, paged list of the review labels or of their history.

import { getJson, getModelRevision } from "./api.js";
import { createElement, setChildren } from "./dom.js";
import { renderEmptyState, renderError } from "./feedback.js";
import { formatCount, formatInteger } from "./format.js";
import { addStatusListener } from "./polling.js";
import { buildRoute } from "./routes.js";
import { bindShortcuts } from "./shortcuts.js";
import { renderDownloadControl } from "./verdict-download.js";
import { createVerdictFilterBar } from "./verdict-filters.js";
import { renderEventRow, renderVerdictRow } from "./verdict-rows.js";

const PAGE_SIZE = 100;
const IN_USE_SELECTOR = ".toggles:hover, .labeled:focus-within";

export function renderVerdictsView(parameters, signal) {
  const updateHint = createElement("p", { class: "update-hint" }, "Loading…");
  const results = createElement("div");
  let shownStatusKey = null;
  let shownRowsController;
  let requestController;

  /** With `isAutomatic`, the rows are not replaced while the curator is about to click one. */
  async function refreshResults({ isAutomatic = false } = {}) {
    requestController?.abort();
    const controller = (requestController = new AbortController());
    const rowsSignal = AbortSignal.any([signal, controller.signal]);
    const content = await loadPage(parameters, rowsSignal).catch(renderError);
    if (rowsSignal.aborted) return;
    requestController = null;
    if (isAutomatic && results.querySelector(IN_USE_SELECTOR)) {
      shownStatusKey = null;
      return controller.abort();
    }
    shownRowsController?.abort();
    shownRowsController = controller;
    setChildren(results, content);
  }

  function setFilter(name, value) {
    parameters = { ...parameters, [name]: value, skip: undefined };
    history.replaceState(null, "", buildRoute("verdicts", parameters));
    refreshResults();
  }

  addStatusListener((status) => {
    setChildren(updateHint, describeModelState(status));
    const statusKey = `${getModelRevision()} ${status.last_event_id}`;
    if (statusKey === shownStatusKey || requestController || results.querySelector(IN_USE_SELECTOR))
      return;
    shownStatusKey = statusKey;
    refreshResults({ isAutomatic: true });
  }, signal);
  const filterBar = createVerdictFilterBar(parameters, setFilter, signal);
  bindShortcuts({ "/": filterBar.focus }, { signal });
  refreshResults();

  return createElement(
    "div",
    { class: "page" },
    createElement(
      "header",
      { class: "page-header" },
      createElement("h1", {}, "Verdicts"),
      createElement(
        "p",
        {},
        "Each says whether the fact is true. They are kept in the model's directory, and outlive retraining.",
      ),
      renderDownloadControl(),
    ),
    updateHint,
    filterBar.element,
    results,
  );
}

function describeModelState({ waiting, withdrawals, overruled, loading }) {
  const renderSummary = (text) => createElement("strong", {}, text);
  return [
    !waiting && !overruled && renderSummary("The model has them all."),
    waiting > 0 && [
      renderSummary(`Not yet in the model: ${formatInteger(waiting)}.`),
      withdrawals > 0 && ` That includes ${formatCount(withdrawals, "withdrawn verdict")}.`,
      " Run ",
      createElement("code", {}, "factfill update"),
      " on the model's directory to apply them. ",
    ],
    overruled > 0 && [
      renderSummary(`Overruled: ${formatInteger(overruled)}.`),
      " The file of a later update says the opposite. A new verdict overrules that file.",
    ],
    loading && " A newer model is loading.",
  ];
}

async function loadPage(parameters, signal) {
  const { history: showsHistory, skip = 0, ...filters } = parameters;
  const offset = Number(skip);
  const query = { ...filters, skip: offset, top: PAGE_SIZE + 1 };
  const rows = await getJson(showsHistory ? "verdicts/history" : "verdicts", query, signal);
  const renderRow = (row) => (showsHistory ? renderEventRow(row) : renderVerdictRow(row, signal));
  const renderPageLink = (text, pageOffset) =>
    createElement(
      "a",
      { href: buildRoute("verdicts", { ...parameters, skip: pageOffset || null }) },
      text,
    );
  const emptyState = Object.values(filters).some(Boolean)
    ? renderEmptyState("Nothing matches", "No verdict fits these filters.")
    : renderEmptyState("No verdicts yet", "Facts that you accept or reject appear here.");
  const list = createElement(
    "ol",
    { class: "triple-list labeled" },
    rows.slice(0, PAGE_SIZE).map(renderRow),
  );
  return [
    createElement("div", { class: "panel" }, rows.length ? list : emptyState),
    createElement(
      "p",
      { class: "pagination" },
      offset > 0 && renderPageLink("Newer", Math.max(0, offset - PAGE_SIZE)),
      rows.length > PAGE_SIZE && renderPageLink("Older", offset + PAGE_SIZE),
    ),
  ];
}
