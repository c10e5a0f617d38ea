// The page of one entity: its proposals, stored triples and nearest neighbors.

import { getJson } from "./api.js";
import { createElement, setChildren } from "./dom.js";
import { renderAsync } from "./feedback.js";
import { formatCount, formatEntity, formatRelation } from "./format.js";
import { addLabelListener } from "./label-cache.js";
import { buildRoute, setPageTitle } from "./routes.js";
import { renderAdjacentEntities } from "./stored-triples.js";
import { renderTripleList } from "./triple-list.js";
import { renderEntityLink, renderEntityName, renderScoreBar } from "./triple.js";

const MAX_PROPOSALS = 5;
const MAX_NEIGHBORS = 10;
const MAX_ENTITIES_PER_GROUP = 30;

const renderPanel = (title, content, action) =>
  createElement(
    "section",
    { class: "panel" },
    createElement("header", {}, createElement("h2", {}, title), action),
    content,
  );

/** `entity` is an id or a name. */
export async function loadEntityPage(entity, signal) {
  const query = { entity, top: MAX_ENTITIES_PER_GROUP };
  const details = await getJson("entity", query, signal);
  const { id, name } = details;
  const tripleCount = createElement("span");
  const groupPanels = createElement("div");

  function showStoredTriples({ facts, groups }) {
    setChildren(tripleCount, formatCount(facts, "stored fact"));
    setChildren(
      groupPanels,
      ["head", "tail"].map((side) => renderTripleGroups(id, groups, side, signal)),
    );
  }

  showStoredTriples(details);
  addLabelListener(({ isOwn }) => {
    if (isOwn) getJson("entity", query, signal).then(showStoredTriples, () => {});
  }, signal);
  setPageTitle(formatEntity(details), "Explore");
  const reviewLink = createElement(
    "a",
    { href: buildRoute("review", { entity: id }) },
    "Review all",
  );
  return [
    createElement(
      "header",
      { class: "page-header" },
      createElement("h1", { dir: "auto" }, renderEntityName(details)),
      createElement(
        "p",
        {},
        name && name !== id && [createElement("code", {}, id), " · "],
        tripleCount,
      ),
    ),
    renderPanel("Likely missing", renderAsync(loadProposals(id, signal)), reviewLink),
    createElement(
      "div",
      { class: "two-columns" },
      groupPanels,
      renderPanel("Neighbours", renderAsync(loadNeighbors(id, signal))),
    ),
  ];
}

async function loadProposals(entity, signal) {
  const { rows } = await getJson("proposals", { entity, top: MAX_PROPOSALS }, signal);
  if (rows.length) return renderTripleList(rows, { origin: "populate", signal });
  return createElement(
    "p",
    { class: "muted" },
    "No unjudged proposal has this entity. A question ranks every answer.",
  );
}

/** Renders the groups in which the entity is on `side`, "head" or "tail". */
function renderTripleGroups(id, groups, side, signal) {
  const renderGroup = (group) => {
    const href = buildRoute("explore", { [side]: id, relation: group.relation });
    const title = "Ask what else fits";
    const relationLink = createElement("a", { href, title }, formatRelation(group));
    return createElement(
      "div",
      {},
      createElement("dt", {}, relationLink),
      createElement("dd", { class: "chips" }, renderAdjacentEntities(id, group, signal)),
    );
  };
  const items = groups.filter(({ backwards }) => backwards === (side === "tail")).map(renderGroup);
  return (
    items.length > 0 &&
    renderPanel(`Stored facts, as ${side}`, createElement("dl", { class: "triple-groups" }, items))
  );
}

async function loadNeighbors(entity, signal) {
  const neighbors = await getJson("neighbours", { entity, top: MAX_NEIGHBORS }, signal);
  const renderNeighbor = ({ similarity, distance, ...neighbor }) =>
    createElement(
      "li",
      {},
      renderEntityLink(neighbor),
      distance === null
        ? renderScoreBar(similarity, similarity.toFixed(2))
        : createElement("small", {}, `${distance.toFixed(2)} away`),
    );
  return createElement("ol", { class: "neighbors" }, neighbors.map(renderNeighbor));
}
