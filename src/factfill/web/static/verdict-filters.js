// The search field and the filters of the Verdicts view.

import { createCombobox } from "./combobox.js";
import { createElement } from "./dom.js";
import { renderCheckbox } from "./filters.js";
import { addStatusListener } from "./polling.js";
import { STATE_NAMES } from "./verdict-rows.js";

/** `setFilter` is called with the name of a filter and its new value. */
export function createVerdictFilterBar(filters, setFilter, signal) {
  function createSelect(name, options) {
    const select = createElement(
      "select",
      { onchange: () => setFilter(name, select.value) },
      Object.entries({ "": "Any", ...options }).map(([value, text]) => new Option(text, value)),
    );
    select.value = filters[name] ?? "";
    return select;
  }

  function renderField(label, control) {
    control.id = `verdict-filter-${label.toLowerCase()}`;
    return createElement("div", {}, createElement("label", { for: control.id }, label), control);
  }

  const searchInput = createElement("input", {
    type: "search",
    value: filters.text,
    placeholder: "Names, relation or comment",
    oninput: () => setFilter("text", searchInput.value),
  });
  const relationField = createCombobox({
    label: "Relation",
    kind: "relation",
    value: filters.relation,
    placeholder: "Any",
    onSelect: (value) => setFilter("relation", value),
  });
  const curatorSelect = createSelect(
    "curator",
    filters.curator && { [filters.curator]: filters.curator },
  );
  addStatusListener(({ curators }) => {
    const listed = new Set([...curatorSelect.options].map((option) => option.value));
    for (const name of curators) if (!listed.has(name)) curatorSelect.add(new Option(name, name));
  }, signal);

  const element = createElement(
    "div",
    { class: "verdict-filters", role: "search" },
    renderField("Search", searchInput),
    renderField("Verdict", createSelect("judged_true", { true: "True", false: "False" })),
    renderField("Curator", curatorSelect),
    relationField.element,
    renderField("State", createSelect("state", STATE_NAMES)),
    createElement(
      "p",
      {},
      renderCheckbox("Disagreements only", "disagreements", "true", filters, setFilter),
      renderCheckbox("Full history", "history", "true", filters, setFilter),
    ),
  );
  return { element, focus: () => searchInput.focus() };
}
