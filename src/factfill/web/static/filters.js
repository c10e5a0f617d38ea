// The filter controls of a review queue.

import { createCombobox } from "./combobox.js";
import { createElement } from "./dom.js";

/** Calls `setFilter` with `name`, and with `checkedValue` or else "". */
export const renderCheckbox = (label, name, checkedValue, filters, setFilter) =>
  createElement(
    "label",
    { class: "checkbox" },
    createElement("input", {
      type: "checkbox",
      checked: filters[name] === checkedValue,
      onchange: ({ target }) => setFilter(name, target.checked ? checkedValue : ""),
    }),
    label,
  );

/** `onChange` is called with the new filters, and whether the user has finished with the field. */
export function createFilterBar(filters, hasMirrorFilter, onChange) {
  const setFilter = (name, value, isCommitted) =>
    onChange((filters = { ...filters, [name]: value }), isCommitted);

  const [entityField, relationField] = Object.entries({
    entity: "Entity",
    relation: "Relation",
  }).map(([kind, label]) =>
    createCombobox({
      label,
      kind,
      value: filters[kind],
      placeholder: "Any",
      onSelect: (value, isTabKey) => setFilter(kind, value, value !== "" && !isTabKey),
    }),
  );

  const element = createElement(
    "div",
    { class: "filters", role: "search" },
    entityField.element,
    relationField.element,
    renderCheckbox("Show judged", "judged", "true", filters, setFilter),
    hasMirrorFilter && renderCheckbox("Hide mirrors", "mirrors", "false", filters, setFilter),
  );
  return { element, focus: entityField.focus };
}
