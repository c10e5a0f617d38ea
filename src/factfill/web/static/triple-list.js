// A list of triples, each with collapsible evidence and inline label toggles.

import { createElement, setChildren } from "./dom.js";
import { formatEvidence, renderPathFigure, renderSentenceFigure } from "./evidence.js";
import { formatPercent } from "./format.js";
import { renderLabelToggles } from "./label-toggles.js";
import { renderScoreBar, renderTriple } from "./triple.js";

/** `origin` is stored with each label that is set in this list. */
export const renderTripleList = (rows, { origin, signal, expandsFirst = true }) =>
  createElement(
    "ol",
    { class: "triple-list" },
    rows.map((row, i) => renderTripleRow(row, origin, signal, expandsFirst && i === 0)),
  );

function renderTripleRow(row, origin, signal, startsExpanded) {
  const evidence = createElement("div", { class: "evidence" });
  const evidenceToggle = createElement(
    "button",
    { type: "button", class: "ghost evidence-toggle", onclick: () => setExpanded(evidence.hidden) },
    "Evidence",
  );
  const hasEvidence = row.paths.length > 0 || row.sentence !== null;

  function setExpanded(isExpanded) {
    evidenceToggle.setAttribute("aria-expanded", isExpanded);
    setChildren(evidence, isExpanded && [renderPathFigure(row), renderSentenceFigure(row)]);
    evidence.hidden = !isExpanded;
  }

  setExpanded(startsExpanded && hasEvidence);
  const getContext = () => ({ origin, evidence: evidence.hidden ? null : formatEvidence(row) });
  const annotations = [
    typeof row.share === "number" &&
      createElement("small", {}, `${formatPercent(row.share)} share`),
    row.status && row.status !== "new" && createElement("span", { class: "badge" }, row.status),
  ];
  return createElement(
    "li",
    {},
    renderScoreBar(row.probability),
    createElement("span", {}, renderTriple(row), annotations),
    createElement(
      "span",
      { class: "actions" },
      hasEvidence && evidenceToggle,
      renderLabelToggles(row, getContext, signal),
    ),
    evidence,
  );
}
