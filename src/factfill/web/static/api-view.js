// The API view: the server's OpenAPI document, with a request form for each operation.

import { sendRequest } from "./api.js";
import { createElement, setChildren } from "./dom.js";
import { renderAsync, renderError } from "./feedback.js";
import { buildExample, formatType, renderSchema } from "./json-schema.js";

export const renderApiView = () =>
  createElement("div", { class: "page" }, renderAsync(loadApiReference()));

async function loadApiReference() {
  const { info, paths, components } = await (await sendRequest("GET", "openapi.json")).json();
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, details]) => ({
      path,
      method: method.toUpperCase(),
      ...details,
    })),
  );
  const renderTagGroup = (tag) =>
    createElement(
      "section",
      { class: "panel" },
      createElement("header", {}, createElement("h2", {}, tag)),
      operations
        .filter(({ tags }) => tags[0] === tag)
        .map((operation) => renderOperation(operation, components.schemas)),
    );
  const sourceLink = createElement("a", { href: "openapi.json" }, "openapi.json");
  return [
    createElement(
      "header",
      { class: "page-header" },
      createElement("h1", {}, "HTTP API"),
      createElement("p", {}, `Version ${info.version}, from `, sourceLink, `. ${info.description}`),
    ),
    [...new Set(operations.map(({ tags }) => tags[0]))].map(renderTagGroup),
  ];
}

function renderOperation(
  { method, path, description, parameters = [], requestBody, responses },
  schemas,
) {
  const getSchema = (message) => message?.content?.["application/json"]?.schema;
  const requestSchema = getSchema(requestBody);
  const responseSchema = getSchema(responses[200]);
  const bodyInput =
    requestSchema &&
    createElement(
      "textarea",
      { rows: 7, "aria-label": "Body", spellcheck: "false" },
      JSON.stringify(buildExample(requestSchema, schemas), null, 2),
    );
  const output = createElement("div", { class: "response", role: "status" });
  const onsubmit = async (event) => {
    event.preventDefault();
    const query = Object.fromEntries(new FormData(event.target));
    const request = sendRequest(method, path.slice(1), { query, body: bodyInput?.value });
    setChildren(output, await request.then(renderResponse).catch(renderError));
  };
  return createElement(
    "details",
    { class: "operation" },
    createElement(
      "summary",
      {},
      createElement("span", { class: "method" }, method),
      createElement("code", {}, path),
      createElement("span", { class: "muted" }, description),
    ),
    createElement(
      "form",
      { onsubmit },
      parameters.map(renderParameter),
      requestSchema && [renderSchema("Takes", requestSchema, schemas), bodyInput],
      createElement("button", { class: "primary" }, "Send"),
    ),
    output,
    responseSchema && renderSchema("Gives", responseSchema, schemas),
  );
}

const renderParameter = ({ name, required, description, schema }) =>
  createElement(
    "label",
    { class: "parameter" },
    createElement("code", {}, name),
    createElement("input", {
      type: "text",
      name,
      required,
      placeholder: schema.default?.toString(),
      autocomplete: "off",
    }),
    createElement(
      "span",
      { class: "muted" },
      [formatType(schema), required && "required", description].filter(Boolean).join(" · "),
    ),
  );

async function renderResponse(response) {
  const contentType = response.headers.get("Content-Type") ?? "";
  const text = contentType.startsWith("application/json")
    ? JSON.stringify(await response.json(), null, 2)
    : `${(await response.blob()).size} bytes of ${contentType}`;
  return [
    createElement(
      "span",
      { class: `badge ${response.ok}` },
      `${response.status} ${response.statusText}`,
    ),
    createElement("pre", { tabindex: 0 }, text),
  ];
}
