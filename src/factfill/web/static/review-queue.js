// The state of a paged review queue: the fetched rows and the selection. It does not use the DOM.

import { STATUS_CONFLICT, getVersionedJson } from "./api.js";
import { getTripleKey, refreshRow } from "./label-cache.js";

const PREFETCH_DISTANCE = 10;

const isUnlabeled = (row) => row.judged_true === null;

export class ReviewQueue {
  id = Math.random();
  rows = [];
  selectedIndex = 0;
  /** The number of rows not yet fetched, or null before the first response. */
  remainingCount = null;
  /** The model revision of the first page. */
  initialRevision = null;
  #cursor = {};
  #indicesByTriple = new Map();
  #isFetching = false;

  constructor(endpoint, filters) {
    Object.assign(this, { endpoint, filters });
  }

  get selectedRow() {
    return this.rows[this.selectedIndex];
  }

  get unlabeledCount() {
    return this.remainingCount + this.rows.filter(isUnlabeled).length;
  }

  findRowIndex(tripleKey) {
    return this.#indicesByTriple.get(tripleKey) ?? -1;
  }

  /** Wraps around once every row is fetched. Returns `rows.length` if there is no such row. */
  findUnlabeledIndex(startIndex) {
    const index = this.rows.findIndex((row, i) => i >= startIndex && isUnlabeled(row));
    if (index >= 0) return index;
    return this.remainingCount || !this.rows.some(isUnlabeled)
      ? this.rows.length
      : this.rows.findIndex(isUnlabeled);
  }

  /** Appends rows if `index` is near the last one. Returns whether it sent a request. */
  async prefetchRows(index, signal) {
    const rowCount = this.rows.length;
    if (this.#isFetching || this.remainingCount === 0 || index + PREFETCH_DISTANCE < rowCount)
      return false;
    this.#isFetching = true;
    try {
      while (this.rows.length === rowCount && this.remainingCount !== 0)
        await this.#fetchPage(signal);
      return true;
    } finally {
      this.#isFetching = false;
    }
  }

  /** A replaced model has another order, so paging restarts at its top, without repeating rows. */
  async #fetchPage(signal) {
    try {
      const query = { ...this.filters, ...this.#cursor };
      const { body, revision } = await getVersionedJson(this.endpoint, query, signal);
      for (const row of body.rows) {
        if (this.#indicesByTriple.has(getTripleKey(row))) continue;
        this.#indicesByTriple.set(getTripleKey(row), this.rows.length);
        this.rows.push(refreshRow(row));
      }
      this.initialRevision ??= revision;
      this.remainingCount = body.remaining;
      this.#cursor = { after: body.rows.at(-1)?.place, revision };
    } catch (error) {
      if (error.status !== STATUS_CONFLICT || !this.#cursor.revision) throw error;
      this.#cursor = {};
    }
  }
}
