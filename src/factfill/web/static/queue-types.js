// Configuration of the two review queues: proposed missing triples, and suspected stored ones.

import { createElement } from "./dom.js";
import { formatEvidence, renderPathFigure, renderSentenceFigure } from "./evidence.js";
import { formatInteger, formatPercent, formatTriple } from "./format.js";
import { renderScoreBar, renderTriple } from "./triple.js";

export const PROPOSAL_QUEUE = {
  view: "review",
  endpoint: "proposals",
  origin: "populate",
  title: "Proposals",
  loadingText: "Fetching the proposals.",
  prompt: "Is this missing fact true?",
  buttonTexts: { true: "Accept as true", false: "Reject as false" },
  hasMirrorFilter: true,
  renderScore: (row) => renderScoreBar(row.probability),
  formatMetric: ({ probability, place: rank }) =>
    probability === null
      ? [`#${formatInteger(rank)}`, "no probability"]
      : [formatPercent(probability), "probability"],
  getBadgeText: (row) => row.mirror && "Reverses a stored fact",
  formatEvidence,
  renderEvidence: (row) => [
    renderSection("In the graph", renderPathFigure(row)),
    renderSentenceSection("In the text", row),
  ],
};

export const AUDIT_QUEUE = {
  view: "audit",
  endpoint: "suspects",
  origin: "audit",
  title: "Suspects",
  loadingText: "The first audit of a graph trains five small models, which can take minutes.",
  prompt: "Is this stored fact true?",
  buttonTexts: { true: "True: keep it", false: "False: remove it" },
  hasMirrorFilter: false,
  renderScore: (row) => createElement("span", { class: "rank" }, formatInteger(row.place)),
  formatMetric: (row) => [`#${formatInteger(row.place)}`, "by suspicion"],
  getBadgeText: () => false,
  formatEvidence: (row) =>
    row.likelier_head === null
      ? ""
      : `Expected ${formatTriple(getSuggestion(row))}: ${formatEvidence(row)}`,
  renderEvidence: (row) => [
    renderSuggestionSection(row),
    renderSentenceSection("In the text, for the expected fact", row),
  ],
};

const renderSection = (title, ...content) =>
  createElement("section", {}, createElement("h3", {}, title), content);

function renderSentenceSection(title, row) {
  const figure = renderSentenceFigure(row);
  return figure && renderSection(title, figure);
}

const getSuggestion = (row) => ({
  head: row.likelier_head,
  head_name: row.likelier_head_name,
  relation: row.relation,
  relation_name: row.relation_name,
  tail: row.likelier_tail,
  tail_name: row.likelier_tail_name,
  short_ids: row.short_ids,
});

/** Renders the correction that the audit suggests for a stored triple. */
function renderSuggestionSection(row) {
  if (row.likelier_head === null) {
    const text = "It fits the rest of the graph badly, but the rules favour no other answer.";
    return renderSection("In the graph", createElement("p", { class: "muted" }, text));
  }
  const suggestion = getSuggestion(row);
  return renderSection(
    "The graph would sooner expect",
    createElement("p", { class: "suggestion" }, renderTriple(suggestion)),
    renderPathFigure(row, suggestion),
  );
}
