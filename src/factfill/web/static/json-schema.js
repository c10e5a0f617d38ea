// Rendering of JSON Schemas. `schemas` is always the OpenAPI document's `components.schemas`.

import { createElement } from "./dom.js";

const getSchemaName = (reference) => reference.split("/").at(-1);

export function formatType(schema) {
  if (schema.$ref) return getSchemaName(schema.$ref);
  if (schema.anyOf) return schema.anyOf.map(formatType).join(" or ");
  if (schema.enum) return schema.enum.map((value) => `"${value}"`).join(" or ");
  return schema.items ? `list of ${formatType(schema.items)}` : schema.type;
}

export function buildExample(schema, schemas) {
  if (schema.$ref) return buildExample(schemas[getSchemaName(schema.$ref)], schemas);
  if (schema.anyOf?.some(({ type }) => type === "null")) return null;
  if (!schema.properties) return schema.default ?? (schema.type === "boolean" ? true : "");
  const fields = Object.entries(schema.properties);
  return Object.fromEntries(fields.map(([name, field]) => [name, buildExample(field, schemas)]));
}

/** Renders a heading of `titlePrefix` and the type, then the fields as a nested list. */
export const renderSchema = (titlePrefix, schema, schemas) =>
  createElement(
    "div",
    { class: "fields" },
    createElement("h3", {}, `${titlePrefix} ${formatType(schema)}`),
    renderFields(schema, schemas),
  );

function renderFields(schema, schemas) {
  if (schema.$ref) return renderFields(schemas[getSchemaName(schema.$ref)], schemas);
  if (!schema.properties)
    return (schema.anyOf ?? [schema.items]).map(
      (subschema) => subschema && renderFields(subschema, schemas),
    );
  const renderField = ([name, field]) =>
    createElement(
      "li",
      {},
      createElement("code", {}, name),
      " ",
      createElement(
        "span",
        { class: "muted" },
        [formatType(field), field.description].filter(Boolean).join(" · "),
      ),
      renderFields(field, schemas),
    );
  return createElement("ul", {}, Object.entries(schema.properties).map(renderField));
}
