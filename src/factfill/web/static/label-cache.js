// The labels that have changed since the page was loaded, by this curator or by others.
//
// A row's `version` is the latest that is known. Its `seenVersion` is the one that the curator has
// looked at, and is what a write sends, so a label that arrived unnoticed is never superseded.

const labelsByTriple = new Map();
const labelEvents = new EventTarget();

export const getTripleKey = ({ head, relation, tail }) => JSON.stringify([head, relation, tail]);

/** On each change, calls `listener` with `{ tripleKey, isOwn, isUndo }`. */
export const addLabelListener = (listener, signal) =>
  labelEvents.addEventListener("change", (event) => listener(event.detail), { signal });

/** `label` is a LabeledTriple of the API. `isOwn` says that it results from this page's write. */
export function storeLabel(label, { isOwn = false, isUndo = false } = {}) {
  const tripleKey = getTripleKey(label);
  const isNewer = label.version > (labelsByTriple.get(tripleKey)?.version ?? 0);
  if (isNewer) labelsByTriple.set(tripleKey, label);
  if (isNewer || isOwn)
    labelEvents.dispatchEvent(new CustomEvent("change", { detail: { tripleKey, isOwn, isUndo } }));
}

export const clearLabels = () => labelsByTriple.clear();

/** Copies any newer label into `row`, and returns `row`. */
export function refreshRow(row) {
  const label = labelsByTriple.get(getTripleKey(row));
  return label?.version > row.version ? Object.assign(row, label) : row;
}

export function markRowSeen(row) {
  row.seenVersion = refreshRow(row).version;
}
