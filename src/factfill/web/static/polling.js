// Polling of the model's status, and of the labels that other clients have written.

import { getJson } from "./api.js";
import { clearLabels, storeLabel } from "./label-cache.js";

const POLL_INTERVAL_MS = 2000;

const statusEvents = new EventTarget();
let lastEventId = null;
let lastPoll = Promise.resolve();

/** After each successful poll, calls `listener` with the response of GET model. */
export const addStatusListener = (listener, signal) =>
  statusEvents.addEventListener("status", (event) => listener(event.detail), { signal });

/** Polls run one at a time, so responses apply in order. The views report a server's errors. */
export const pollServer = () => (lastPoll = lastPoll.then(fetchUpdates).catch(() => {}));

/** Resolves after the first poll. Rows that are fetched later miss no change. */
export async function startPolling() {
  if (!document.hidden || lastEventId === null) await pollServer();
  setTimeout(startPolling, POLL_INTERVAL_MS);
}

async function fetchUpdates() {
  const status = await getJson("model");
  if (lastEventId === null || status.last_event_id < lastEventId) {
    clearLabels(); // the ids decrease if the label file is restored from a copy
    lastEventId = status.last_event_id;
  }
  while (lastEventId < status.last_event_id) {
    const changes = await getJson("verdicts/changes", { after: lastEventId });
    for (const label of changes.rows) storeLabel(label);
    if (!changes.rows.length) break;
    lastEventId = changes.last_event_id;
  }
  statusEvents.dispatchEvent(new CustomEvent("status", { detail: status }));
}
