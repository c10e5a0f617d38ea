// The evidence for a triple: its rule paths and its source sentence.

import { createElement } from "./dom.js";
import { formatPercent } from "./format.js";
import { renderPathDiagram } from "./path-diagram.js";

/** The second path is omitted if the first rule's confidence is more than this multiple of its. */
const MAX_CONFIDENCE_RATIO = 10;

const hasTextEdge = (path) => path.steps.some((step) => step.by_text);

/** Selects the first path (the best over stored triples) and the most confident other one. */
function selectPaths([first, ...others]) {
  const second = others.reduce(
    (best, path) => (path.confidence > best.confidence ? path : best),
    others[0],
  );
  return second && MAX_CONFIDENCE_RATIO * second.confidence >= first.confidence
    ? [first, second]
    : [first];
}

/** `triple` is the triple that `row.paths` support. */
export function renderPathFigure(row, triple = row) {
  if (!row.paths.length) return createElement("p", { class: "muted" }, "No path supports this.");
  const paths = selectPaths(row.paths);
  const legend = paths.map(({ confidence }, i) =>
    createElement(
      "span",
      { class: `legend-item ${i ? "second-path" : "first-path"}` },
      `Rule confidence ${formatPercent(confidence)}`,
    ),
  );
  const usesText = paths.some(hasTextEdge);
  const description = [row.evidence, usesText && row.text_evidence].filter(Boolean).join("; ");
  return createElement(
    "figure",
    { class: "path-figure" },
    renderPathDiagram(triple, paths, description),
    createElement(
      "figcaption",
      {},
      legend,
      usesText &&
        createElement("span", { class: "legend-item text-edge" }, "A link in the text, not a fact"),
    ),
  );
}

/** Returns the evidence as the text that is stored with a label. */
export const formatEvidence = (row) =>
  [row.evidence, row.text_evidence, row.sentence].filter(Boolean).join("; ");

/** Returns false if the row has no sentence. */
export const renderSentenceFigure = ({ sentence_pieces: segments, source }) =>
  segments.length > 0 &&
  createElement(
    "figure",
    { class: "sentence" },
    createElement(
      "blockquote",
      { dir: "auto" },
      segments.map(({ text, names: side }) =>
        side ? createElement("mark", { class: side }, text) : text,
      ),
    ),
    source && createElement("figcaption", {}, source),
  );
