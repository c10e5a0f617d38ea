// The rows of the Verdicts view: an effective label, and an event of the history.

import { formatCurator } from "./curator.js";
import { createElement, setChildren } from "./dom.js";
import { capitalizeText, formatPercent } from "./format.js";
import { addLabelListener, getTripleKey } from "./label-cache.js";
import { renderLabelToggles } from "./label-toggles.js";
import { renderLabelBadge, renderTriple } from "./triple.js";

export const STATE_NAMES = {
  waiting: "Waiting for an update",
  applied: "In the model",
  overruled: "Overruled by a file",
};

const ORIGIN_NAMES = {
  populate: "Proposal",
  audit: "Audit of a stored fact",
  question: "Question",
  file: "From a file",
  undo: "Undo",
  discard: "Discarded by training",
};
const VIEW_ORIGINS = ["populate", "audit", "question"];
const TIMESTAMP_FORMAT = new Intl.DateTimeFormat(undefined, {
  dateStyle: "medium",
  timeStyle: "short",
});

const renderLine = (...parts) =>
  parts.some(Boolean) && createElement("small", { dir: "auto" }, parts.filter(Boolean).join(" · "));

const quoteComment = (comment) => comment && `“${comment}”`;

const describeEvent = (row) => [
  ORIGIN_NAMES[row.origin],
  TIMESTAMP_FORMAT.format(new Date(row.judged_at)),
  row.curator,
];

export function renderVerdictRow(row, signal) {
  const origin = VIEW_ORIGINS.includes(row.origin) ? row.origin : "question";
  const details = createElement(
    "span",
    { class: "details" },
    renderLine(...describeEvent(row), STATE_NAMES[row.state]),
    renderLine(quoteComment(row.comment)),
    row.other_verdicts.map(({ curator, judged_true: judgedTrue, comment }) =>
      renderLine(
        `${judgedTrue === row.judged_true ? "Agreement" : "Disagreement"}: ${formatCurator(curator)} judged it ${judgedTrue}`,
        quoteComment(comment),
      ),
    ),
  );
  const toggles = renderLabelToggles(row, () => ({ origin }), signal);
  // This listener runs after that of the toggles, which updates `row`.
  addLabelListener(({ tripleKey }) => {
    if (tripleKey !== getTripleKey(row)) return;
    const summary =
      row.judged_true === null
        ? "withdrawn"
        : `now judged ${row.judged_true} by ${formatCurator(row.curator)}`;
    setChildren(details, renderLine(capitalizeText(summary), STATE_NAMES[row.state]));
  }, signal);
  return createElement("li", {}, createElement("span", {}, renderTriple(row), details), toggles);
}

export const renderEventRow = (row) =>
  createElement(
    "li",
    {},
    createElement(
      "span",
      {},
      renderTriple(row),
      createElement(
        "span",
        { class: "details" },
        renderLine(`#${row.id}`, ...describeEvent(row)),
        renderLine(quoteComment(row.comment)),
        renderLine(
          row.probability !== null && `Shown with ${formatPercent(row.probability)}`,
          row.evidence,
        ),
      ),
    ),
    renderLabelBadge(row.judged_true) ||
      createElement("span", { class: "badge" }, `Withdraws #${row.withdrawn_id}`),
  );
