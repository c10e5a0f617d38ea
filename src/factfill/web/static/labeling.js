// Saving and undoing review labels (verdicts). The page changes only after the server confirms.

import { STATUS_CONFLICT, deleteResource, putJson } from "./api.js";
import { formatCurator, getCurator } from "./curator.js";
import { showToast } from "./feedback.js";
import { formatTriple } from "./format.js";
import { getTripleKey, markRowSeen, storeLabel } from "./label-cache.js";
import { pollServer } from "./polling.js";

const MAX_EVIDENCE_LENGTH = 4096;

/** An entry is `{ row, curator }`, with the `id` to withdraw or the `label` to restore. */
const undoStack = [];
let isSaving = false;

const getTriple = ({ head, relation, tail }) => ({ head, relation, tail });

/** `context` has `origin`, and optionally `comment` and `evidence`. Returns whether it was saved. */
export async function setLabel(row, judgedTrue, { evidence, ...context }) {
  const curator = getCurator();
  const label = {
    ...getTriple(row),
    ...context,
    judged_true: judgedTrue,
    curator,
    probability: row.probability,
    evidence: evidence?.slice(0, MAX_EVIDENCE_LENGTH).toWellFormed() || null,
    version: row.seenVersion,
  };
  const result = await sendWrite(row, `Saved as ${judgedTrue}`, () => putJson("verdicts", label));
  if (result) undoStack.push({ row, curator, id: result.id });
  return Boolean(result);
}

/** Withdraws this curator's labels of `row`. The server refuses to withdraw another's. */
export async function withdrawLabel(row, origin) {
  const curator = getCurator();
  const label = { ...getTriple(row), judged_true: row.judged_true, comment: row.comment, origin };
  const result = await sendWrite(row, "Verdict withdrawn", () =>
    deleteResource("verdicts", { ...getTriple(row), curator }),
  );
  if (result)
    undoStack.push({ row, curator, label: { ...label, curator, version: result.fact.version } });
}

export async function undoLastLabel() {
  if (!undoStack.length) return showToast("There is nothing to undo.");
  const { row, curator, id, label } = undoStack.at(-1);
  const request = () =>
    label
      ? putJson("verdicts", label)
      : deleteResource("verdicts", { ...getTriple(row), curator, id });
  const result = await sendWrite(row, "Undone", request, { isUndo: true });
  if (!result) return;
  undoStack.pop();
  // The previous entry of this triple must refer to the event that was just appended.
  const previous = undoStack.findLast((entry) => getTripleKey(entry.row) === getTripleKey(row));
  if (previous?.label && result.fact.judged_true === null)
    previous.label.version = result.fact.version;
  else if (previous?.id && label) previous.id = result.id;
}

/** Returns the response of `request`, or null if it failed or another write is pending. */
async function sendWrite(row, outcome, request, { isUndo = false } = {}) {
  if (isSaving) return null; // a queued key press would label a triple that is not yet displayed
  isSaving = true;
  showToast(`Saving: ${formatTriple(row)}`, { kind: "saving" });
  try {
    const result = await request();
    const isWithdrawal = !("id" in result);
    showToast(`${outcome}: ${formatTriple(row)}`, {
      detail: isWithdrawal && describeWithdrawal(result.fact),
    });
    storeLabel(result.fact, { isOwn: true, isUndo });
    pollServer();
    return result;
  } catch (error) {
    if (error.status === STATUS_CONFLICT) {
      await pollServer();
      markRowSeen(row);
      if (isUndo) undoStack.pop(); // a retry would conflict too, and block the earlier entries
    }
    showToast(`Not saved: ${error.message}`, { kind: "error" });
    return null;
  } finally {
    isSaving = false;
  }
}

/** Describes the triple's state after a withdrawal, unless it is simply without a label. */
function describeWithdrawal({ judged_true: judgedTrue, curator, state }) {
  if (judgedTrue !== null)
    return `It is now judged ${judgedTrue}, by ${formatCurator(curator)}.${state === "waiting" ? " That waits for the next update." : ""}`;
  return (
    state === "waiting" &&
    "The model has already learned that verdict. Explore shows the fact's earlier state at once, and the next update reverts the model."
  );
}

/** Creates the listeners of a button that writes, so that one deliberate act runs `action` once. */
export const createSingleActionListeners = (action) => ({
  onclick: (event) => event.detail <= 1 && action(), // `detail` is 2 for a double-click's second
  onkeydown: (event) => event.repeat && event.key === "Enter" && event.preventDefault(),
});
