// The HTTP client. No other module sends requests.

/** Emits "modelchange" when the Factfill-Model header changes, and "unauthorized" on status 401. */
export const serverEvents = new EventTarget();

export const STATUS_CONFLICT = 409;

const REVISION_HEADER = "Factfill-Model";
let modelRevision = null;

export const getModelRevision = () => modelRevision;
export const hasToken = () => Boolean(sessionStorage.getItem("token"));
export const storeToken = (token) => sessionStorage.setItem("token", token);

/** Omits the parameters that are null, undefined or empty. */
export const buildQuery = (parameters) =>
  new URLSearchParams(Object.entries(parameters).filter(([, value]) => (value ?? "") !== ""));

/** Returns the response for any status. `path` is relative, so a proxy may add a prefix. */
export async function sendRequest(method, path, { query = {}, body, signal } = {}) {
  const token = sessionStorage.getItem("token");
  const headers = {
    ...(token && { Authorization: `Bearer ${encodeURIComponent(token)}` }),
    ...(body && { "Content-Type": "application/json" }),
  };
  try {
    return await fetch(`${path}?${buildQuery(query)}`, { method, headers, body, signal });
  } catch (error) {
    throw signal?.aborted ? error : new Error("the server does not answer; is it still running?");
  }
}

/** Throws an error with the server's message and the `status`, unless that is 2xx. */
async function callApi(method, path, options) {
  const response = await sendRequest(method, `api/${path}`, options);
  const revision = response.headers.get(REVISION_HEADER) ?? modelRevision;
  if (modelRevision !== null && revision !== modelRevision)
    serverEvents.dispatchEvent(new Event("modelchange"));
  modelRevision = revision;
  if (response.ok) return response;
  if (response.status === 401) serverEvents.dispatchEvent(new Event("unauthorized"));
  const errorBody = await response.json().catch(() => ({}));
  const message = errorBody.detail ?? `the server failed with status ${response.status}`;
  throw Object.assign(new Error(message), { status: response.status });
}

const requestJson = async (...request) => (await callApi(...request)).json();

export const getJson = (path, query, signal) => requestJson("GET", path, { query, signal });
export const putJson = (path, body) => requestJson("PUT", path, { body: JSON.stringify(body) });
export const deleteResource = (path, query) => requestJson("DELETE", path, { query });
export const getBlob = async (path, query) => (await callApi("GET", path, { query })).blob();

/** Returns the `body`, and the `revision` of the model that produced it. */
export async function getVersionedJson(path, query, signal) {
  const response = await callApi("GET", path, { query, signal });
  return { body: await response.json(), revision: response.headers.get(REVISION_HEADER) };
}
