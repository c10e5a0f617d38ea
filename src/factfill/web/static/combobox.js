// An ARIA combobox that autocompletes entities or relations.

import { getJson } from "./api.js";
import { createElement, setChildren } from "./dom.js";
import { formatCount, formatEntity } from "./format.js";

let instanceCount = 0;

/**
 * `onSelect` gets the value when an option is chosen, on Enter, and when the field is cleared. Its
 * second argument says whether Tab chose the option, in which case the browser moves the focus.
 */
export function createCombobox({ label, kind = "entity", value = "", placeholder, onSelect }) {
  const id = `combobox-${++instanceCount}`;
  let matches = [];
  let activeIndex = -1;
  let abortController;

  const listbox = createElement("ul", {
    id: `${id}-options`,
    role: "listbox",
    "aria-label": label,
    hidden: "",
    tabindex: -1,
  });
  const input = createElement("input", {
    id,
    type: "text",
    role: "combobox",
    placeholder,
    autocomplete: "off",
    spellcheck: "false",
    "aria-autocomplete": "list",
    "aria-expanded": "false",
    "aria-controls": listbox.id,
    oninput: () => {
      value = input.value.trim();
      setActiveIndex(-1);
      if (value) loadMatches();
      else selectMatch(null);
    },
    onclick: loadMatches,
    onblur: closeListbox,
    onkeydown: handleKeydown,
  });
  input.value = value;

  async function loadMatches() {
    abortController?.abort();
    const { signal } = (abortController = new AbortController());
    const results = await getJson("search", { text: value, kind }, signal).catch(() => null);
    if (!results || signal.aborted) return;
    const emptyOption = createElement(
      "li",
      { role: "option", "aria-disabled": "true" },
      "Nothing matches",
    );
    setChildren(listbox, results.length ? results.map(renderOption) : emptyOption);
    setMatches(results);
    const chosenIndex = results.findIndex((match) => match.id === value);
    setActiveIndex(value && results.length ? Math.max(0, chosenIndex) : -1);
  }

  const renderOption = (match, i) =>
    createElement(
      "li",
      { id: `${id}-${i}`, role: "option", onclick: () => selectMatch(match) },
      createElement("bdi", {}, match.name ?? match.id),
      match.name &&
        match.name !== match.id &&
        createElement("code", {}, match.short_id ?? match.id),
      createElement("small", {}, formatCount(match.facts, "fact")),
    );

  /** Null hides the listbox. */
  function setMatches(results) {
    matches = results ?? [];
    listbox.hidden = !results;
    input.setAttribute("aria-expanded", Boolean(results));
  }

  function closeListbox() {
    abortController?.abort();
    setActiveIndex(-1);
    setMatches(null);
  }

  function setActiveIndex(index) {
    activeIndex = index;
    [...listbox.children].forEach((option, i) => option.setAttribute("aria-selected", i === index));
    input.setAttribute("aria-activedescendant", index < 0 ? "" : `${id}-${index}`);
    listbox.children[index]?.scrollIntoView({ block: "nearest" });
  }

  function selectMatch(match, isTabKey = false) {
    if (match) {
      value = match.id;
      input.value = formatEntity(match);
    }
    closeListbox();
    onSelect?.(value, isTabKey);
  }

  async function handleKeydown(event) {
    const offset = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (offset) {
      event.preventDefault();
      if (listbox.hidden) loadMatches();
      else setActiveIndex(Math.max(0, Math.min(matches.length - 1, activeIndex + offset)));
    } else if (event.key === "Enter" && (onSelect || activeIndex >= 0)) {
      event.preventDefault();
      if (value && activeIndex < 0) await loadMatches(); // Enter preceded the search response
      selectMatch(matches[activeIndex]);
    } else if (event.key === "Tab" && matches[activeIndex]) {
      selectMatch(matches[activeIndex], true);
    } else if (event.key === "Escape") {
      if (listbox.hidden) input.blur();
      else closeListbox();
    }
  }

  listbox.addEventListener("mousedown", (event) => event.preventDefault()); // the input keeps focus
  return {
    element: createElement(
      "div",
      { class: "combobox" },
      createElement("label", { for: id }, label),
      input,
      listbox,
    ),
    getValue: () => value,
    focus() {
      input.focus();
      input.select();
    },
  };
}
