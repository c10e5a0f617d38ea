// The Explore view: entity search and a query form, next to their results.

import { SLOTS, loadAnswers } from "./answer-list.js";
import { getJson } from "./api.js";
import { createCombobox } from "./combobox.js";
import { createElement } from "./dom.js";
import { loadEntityPage } from "./entity-page.js";
import { renderAsync } from "./feedback.js";
import { capitalizeText } from "./format.js";
import { buildRoute, navigateTo } from "./routes.js";
import { bindShortcuts } from "./shortcuts.js";
import { renderEntityLink } from "./triple.js";

const MAX_TOP_ENTITIES = 24;

const navigateToResults = (parameters) => navigateTo(buildRoute("explore", parameters));

export function renderExploreView({ entity, ...query }, signal) {
  const search = createCombobox({
    label: "Find an entity",
    placeholder: "A name or an id",
    onSelect: (value) => value && navigateToResults({ entity: value }),
  });
  bindShortcuts({ "/": search.focus }, { signal });
  const hasQuery = SLOTS.some((slot) => query[slot]);
  const results = entity
    ? loadEntityPage(entity, signal)
    : hasQuery
      ? loadAnswers(query, signal)
      : loadTopEntities(signal);
  const sidebar = createElement(
    "div",
    { class: "sidebar" },
    createElement("div", { class: "panel", role: "search" }, search.element),
    renderQueryForm(query),
  );
  return createElement(
    "div",
    { class: "explore" },
    sidebar,
    createElement("div", { class: "results" }, renderAsync(results)),
  );
}

function renderQueryForm(query) {
  const fields = SLOTS.map((slot) =>
    createCombobox({
      label: capitalizeText(slot),
      kind: slot === "relation" ? slot : "entity",
      value: query[slot],
      placeholder: "?",
    }),
  );
  const knownCheckbox = createElement("input", {
    type: "checkbox",
    checked: query.known === "true",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    const triple = Object.fromEntries(SLOTS.map((slot, i) => [slot, fields[i].getValue()]));
    navigateToResults({ ...triple, known: knownCheckbox.checked || null });
  };
  return createElement(
    "form",
    { class: "panel", onsubmit },
    createElement("h2", {}, "Ask a question"),
    createElement(
      "p",
      { class: "muted" },
      "Give two parts to fill in the third, or all three to score the fact.",
    ),
    fields.map((field) => field.element),
    createElement(
      "footer",
      {},
      createElement("label", { class: "checkbox" }, knownCheckbox, "Stored facts too"),
      createElement("button", { class: "primary" }, "Ask"),
    ),
  );
}

/** Lists the entities of highest degree, which is what an empty search returns. */
async function loadTopEntities(signal) {
  const entities = await getJson("search", { top: MAX_TOP_ENTITIES }, signal);
  return [
    createElement(
      "header",
      { class: "page-header" },
      createElement("h1", {}, "Explore"),
      createElement("p", {}, "Search, ask, or start from the entities with the most facts."),
    ),
    createElement(
      "p",
      { class: "chips" },
      entities.map((entity) => renderEntityLink(entity, "chip")),
    ),
  ];
}
