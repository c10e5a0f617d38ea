// An entity's stored triples of one relation, as links to the adjacent entities.

import { getJson } from "./api.js";
import { createElement } from "./dom.js";
import { formatInteger } from "./format.js";
import { renderMoreButton } from "./feedback.js";
import { renderEntityLink } from "./triple.js";

const MAX_STORED_TAILS = 12;
const PAGE_SIZE = 100;

/** Renders a TripleGroup of `entity`, with a button that appends the next page. */
export function renderAdjacentEntities(entity, { others, remaining, ...group }, signal) {
  async function loadNextPage() {
    const query = { after: others.at(-1).id, top: PAGE_SIZE };
    const nextGroup = await fetchGroup(entity, group, query, signal);
    return nextGroup && renderAdjacentEntities(entity, nextGroup, signal);
  }
  return [
    others.map((other) => renderEntityLink(other, "chip")),
    remaining > 0 && renderMoreButton(`and ${formatInteger(remaining)} more`, loadNextPage),
  ];
}

/** Renders the stored tails for `head` and `relation`. Returns false if there are none. */
export async function loadStoredTails({ head, relation }, signal) {
  const query = { top: MAX_STORED_TAILS };
  const group = await fetchGroup(head, { relation, backwards: false }, query, signal);
  return (
    Boolean(group) &&
    createElement("p", { class: "chips" }, renderAdjacentEntities(head, group, signal))
  );
}

async function fetchGroup(entity, { relation, backwards }, query, signal) {
  const { groups } = await getJson("entity", { entity, relation, ...query }, signal);
  return groups.find((group) => group.backwards === backwards);
}
