// Formatting of numbers and names.

export const formatInteger = (number) => number.toLocaleString("en");

export const formatCount = (count, noun) =>
  `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;

export const formatDecimal = (number) => number.toFixed(3);

/** A `fraction` strictly between 0 and 1 is never rounded to 0% or 100%. */
export function formatPercent(fraction) {
  if (fraction > 0 && fraction < 0.005) return "<1%";
  if (fraction >= 0.995 && fraction < 1) return ">99%";
  return `${Math.round(100 * fraction)}%`;
}

export const capitalizeText = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Returns one entity of a triple, in the form of the API's NamedId. `side` is "head" or "tail". */
export const getEntity = (row, side) => ({
  id: row[side],
  name: row[`${side}_name`],
  short_id: row.short_ids?.[row[side]],
});

/** An entity without a name is shown by its short id or id, and a namesake with its short id. */
export const formatEntity = ({ id, name, short_id: shortId }) =>
  name && shortId ? `${name} (${shortId})` : (name ?? shortId ?? id);

/** `item` is a triple, a group of triples or a path step. */
export const formatRelation = (item, shortIds = item.short_ids) =>
  item.relation_name ?? item.short_id ?? shortIds?.[item.relation] ?? item.relation;

export const formatTriple = (row) =>
  [
    formatEntity(getEntity(row, "head")),
    formatRelation(row),
    formatEntity(getEntity(row, "tail")),
  ].join(" ");
