// A node-link diagram of a triple and its paths. CSS positions the nodes, so that long names wrap
// and a narrow diagram is vertical. The SVG edges are then drawn between the measured positions.

import { createElement, createSvgElement, insertWordBreaks, setChildren } from "./dom.js";
import { formatEntity, formatRelation, getEntity } from "./format.js";

const MAX_NAME_LENGTH = 32;
const CORNER_RADIUS = 14;
const NODE_MARGIN = 3;
const ARROWHEAD_LENGTH = 7;

/** Abbreviates a long IRI or path to its last segment, which is the distinctive one. */
const abbreviateName = (name) =>
  name.length > MAX_NAME_LENGTH ? name.replace(/^\S+(?=[/#]\S+$)/, "…") : name;

const renderTextBox = (text, className, title = text) =>
  createElement(
    "bdi",
    { class: className, title },
    createElement("span", {}, insertWordBreaks(abbreviateName(text))),
  );

/** `description` is the accessible name of the diagram. */
export function renderPathDiagram(triple, paths, description) {
  const [head, tail] = ["head", "tail"].map((side) =>
    renderTextBox(formatEntity(getEntity(triple, side)), `node ${side}`, triple[side]),
  );
  const targetPath = { steps: [{ relation: `${formatRelation(triple)}?`, backwards: false }] };
  const edges = [];

  function renderPath({ steps }, className) {
    const nodes = [
      head,
      ...steps
        .slice(0, -1)
        .map(({ name, entity: id }) =>
          renderTextBox(formatEntity({ id, name, short_id: triple.short_ids[id] }), "node", id),
        ),
      tail,
    ];
    const children = steps.map((step, i) => {
      const { backwards, by_text: isTextEdge } = step;
      const relation = formatRelation(step, triple.short_ids);
      const edgeClass = isTextEdge ? `${className} text-edge` : className;
      const label = renderTextBox(relation, isTextEdge ? "edge-label text-edge" : "edge-label");
      edges.push({ from: nodes[i], label, to: nodes[i + 1], backwards, className: edgeClass });
      return [label, nodes[i + 1] !== tail && nodes[i + 1]];
    });
    return createElement("div", { class: `path ${className}` }, children);
  }

  const edgeLayer = createSvgElement("svg", { class: "edges" });
  const pathElements = [
    renderPath(targetPath, "target-path"),
    paths.map((path, i) => renderPath(path, i ? "second-path" : "first-path")),
  ];
  const grid = createElement("div", { class: "diagram-grid" }, edgeLayer, head, pathElements, tail);
  const resizeObserver = new ResizeObserver(() => {
    if (!grid.isConnected) return resizeObserver.disconnect();
    const isVertical =
      getComputedStyle(grid).getPropertyValue("--orientation").trim() === "vertical";
    edgeLayer.classList.toggle("transposed", isVertical);
    const getBox = (element) => measureBox(element, grid.getBoundingClientRect(), isVertical);
    setChildren(
      edgeLayer,
      edges.map((edge) => renderEdge(edge, getBox)),
    );
  });
  resizeObserver.observe(grid);
  return createElement(
    "div",
    { class: "path-diagram", role: "img", "aria-label": description },
    grid,
  );
}

/** Returns the center and half extents, with x along the paths. CSS transposes vertical edges. */
function measureBox(element, containerRect, isVertical) {
  const { left, top, width, height } = element.getBoundingClientRect();
  const horizontal = [left - containerRect.left + width / 2, width / 2 + NODE_MARGIN];
  const vertical = [top - containerRect.top + height / 2, height / 2 + NODE_MARGIN];
  const [[x, halfX], [y, halfY]] = isVertical ? [vertical, horizontal] : [horizontal, vertical];
  return { x, y, halfX, halfY };
}

/** Renders a segment from the label to each node, and an arrowhead at the tail of the triple. */
function renderEdge({ from, label, to, backwards, className }, getBox) {
  const segments = [from, to].map((node) => computeSegment(getBox(label), getBox(node)));
  const { x, y, degrees } = segments[backwards ? 0 : 1];
  return createSvgElement(
    "g",
    { class: className },
    segments.map(({ pathData }) => createSvgElement("path", { class: "segment", d: pathData })),
    createSvgElement("path", {
      class: "arrowhead",
      d: `M1 0L${-ARROWHEAD_LENGTH} -4V4z`,
      transform: `translate(${x} ${y}) rotate(${degrees})`,
    }),
  );
}

/** The segment is straight if both boxes have the same y, and has a rounded corner otherwise. */
function computeSegment(label, node) {
  const signX = Math.sign(node.x - label.x);
  const start = `M${label.x + signX * label.halfX} ${label.y}`;
  if (Math.abs(node.y - label.y) < 2) {
    const x = node.x - signX * node.halfX;
    return { pathData: `${start}H${x}`, x, y: label.y, degrees: signX > 0 ? 0 : 180 };
  }
  const signY = Math.sign(node.y - label.y);
  const y = node.y - signY * node.halfY;
  const radius = Math.max(0, Math.min(CORNER_RADIUS, signY * (y - label.y) - ARROWHEAD_LENGTH));
  const corner = `H${node.x - signX * radius}Q${node.x} ${label.y} ${node.x} ${label.y + signY * radius}`;
  return { pathData: `${start}${corner}V${y}`, x: node.x, y, degrees: 90 * signY };
}
