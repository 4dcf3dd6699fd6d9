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
