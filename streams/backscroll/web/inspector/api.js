// The server's API, and the profile that the page is showing.

const TOKEN = "backscroll-token";

export const view = { namespace: "default", profile: null, readOnly: false };

// The token is sent in a header and never in a cookie, so another site cannot make the browser use it.
export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (value) => sessionStorage.setItem(TOKEN, value),
  clear: () => sessionStorage.removeItem(TOKEN),
};

export class SignInNeeded extends Error {}

export async function request(path, options = {}) {
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  let response, reply;
  try {
    response = await fetch(`v1/${path}`, { ...options, headers });
    reply = await response.json();
  } catch {
    options.signal?.throwIfAborted();
    throw new Error("The server cannot be reached.");
  }
  if (reply.success) return reply.result;
  throw new (response.status === 401 ? SignInNeeded : Error)(reply.errors[0].message);
}

export function call(operation, fields = {}, signal = undefined) {
  const address = new URLSearchParams({ namespace: view.namespace, profile: view.profile ?? "" });
  return request(`operations/${operation}?${address}`, { method: "POST", body: JSON.stringify(fields), signal });
}

export async function everyPage(operation, key, fields, signal) {
  const items = [];
  let cursor = null;
  do {
    const page = await call(operation, { ...fields, cursor }, signal);
    items.push(...page[key]);
    cursor = page.cursor;
  } while (cursor);
  return items;
}
