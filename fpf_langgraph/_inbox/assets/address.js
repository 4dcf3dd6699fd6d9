// The two addresses that the page has: its own, which says what is on show, and the API's.

// A link that names only a thread or a request finds it, whether or not it has ended.
export function place() {
  const given = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return { list: given.thread_id || given.request_id ? "all" : "waiting", ...given };
}

export function linkTo(changes) {
  const parts = Object.entries({ ...place(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(parts)}`;
}

// An id is a call's key, and a digest that changes whenever the call does.
export const keyOf = (request) => request.id.split(".")[0];

// Paths are relative, so the inbox works wherever it is mounted.
export const get = (path, query = {}) => exchange(`${path}?${new URLSearchParams(query)}`, {});

export function post(path, body) {
  const headers = { "Content-Type": "application/json", "X-Fpf-Inbox": "1" };
  return exchange(path, { method: "POST", headers, body: JSON.stringify(body) });
}

async function exchange(path, options) {
  let response;
  try {
    response = await fetch(`api/${path}`, { ...options, signal: AbortSignal.timeout(30_000) });
  } catch {
    throw new Error("The inbox cannot be reached. It is safe to try again.");
  }
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  // A proxy whose session has ended answers with its own page.
  const isSignedOut = response.ok || response.status === 401;
  const otherwise = isSignedOut ? "You are not signed in." : `The inbox answered ${response.status}.`;
  throw Object.assign(new Error(body?.error ?? otherwise), { status: response.status });
}
