// The True and False toggles of a triple in a list.

import { getCurator } from "./curator.js";
import { createElement, setChildren } from "./dom.js";
import { formatTriple } from "./format.js";
import { addLabelListener, getTripleKey, markRowSeen, refreshRow } from "./label-cache.js";
import { createSingleActionListeners, setLabel, withdrawLabel } from "./labeling.js";
import { renderLabelIcon } from "./triple.js";

/** Clicking the pressed toggle withdraws the label. `getContext` returns that of `setLabel`. */
export function renderLabelToggles(row, getContext, signal) {
  const toggleLabel = (label) =>
    row.judged_true === label && row.seenVersion === row.version
      ? withdrawLabel(row, getContext().origin)
      : setLabel(row, label, getContext());
  const toggles = [true, false].map((label) =>
    createElement(
      "button",
      {
        type: "button",
        class: `toggle ${label}`,
        ...createSingleActionListeners(() => toggleLabel(label)),
      },
      renderLabelIcon(label),
      createElement("span", {}, label ? "True" : "False"),
    ),
  );
  const curatorName = createElement("small", { class: "curator" });

  function updateToggles() {
    toggles[0].setAttribute("aria-pressed", row.judged_true === true);
    toggles[1].setAttribute("aria-pressed", row.judged_true === false);
    setChildren(curatorName, row.curator !== getCurator() && row.curator);
  }

  markRowSeen(row);
  updateToggles();
  addLabelListener(({ tripleKey, isOwn }) => {
    if (tripleKey !== getTripleKey(row)) return;
    if (isOwn) markRowSeen(row);
    else refreshRow(row);
    updateToggles();
  }, signal);
  return createElement(
    "span",
    { class: "toggles", role: "group", "aria-label": `Verdict on ${formatTriple(row)}` },
    curatorName,
    toggles,
  );
}
