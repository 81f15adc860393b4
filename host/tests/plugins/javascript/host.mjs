// Takes the place of the host's `audit` interface.

export const shared = new Map();

export function facts(prefix) {
  const found = [...shared].filter(([key]) => key.startsWith(prefix));
  return found.map(([key, value]) => [key, JSON.stringify(value)]);
}

export function getLayout() {
  return { decoys: [{ kind: "outside-file", path: "/private/key" }] };
}
