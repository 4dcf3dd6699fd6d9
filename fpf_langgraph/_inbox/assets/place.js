// What is on show is in the address, so that it can be linked to and Back works.

export function place() {
  return { list: "waiting", ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
}

export function linkTo(changes) {
  const parts = Object.entries({ ...place(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(parts)}`;
}

// An id is a call's key, and a stamp that changes whenever the call does.
export const keyOf = (request) => request.id.split(".")[0];
