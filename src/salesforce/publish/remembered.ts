/** Channels and objects can come from messages, so what is kept for each is bounded. */
const mostRemembered = 2000;

export function remembered<T>(map: Map<string, T>, key: string, make: () => T): T {
  let value = map.get(key);
  if (value !== undefined) return value;
  map.set(key, (value = make()));
  if (map.size > mostRemembered) map.delete(map.keys().next().value!);
  return value;
}
