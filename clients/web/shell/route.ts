// The page shown is named in the address's fragment, so that reload, Back and bookmarks work.
import { signal } from "@preact/signals";

export const PAGE_NAMES = [
  "permissions",
  "registry",
  "channels",
  "jobs",
  "memory",
  "files",
  "usage",
  "audit",
  "logs",
  "settings",
] as const;
export type PageName = (typeof PAGE_NAMES)[number];

/** A chat without a key is the main one. `item` is what a page has open, such as a principal or a file. */
export type Route =
  { page: "chat"; session?: string | undefined } | { page: "model" } | { page: PageName; item?: string | undefined };

const encoded = (text: string): string => encodeURIComponent(text).replaceAll("%3A", ":").replaceAll("%2F", "/");

export const route = signal<Route>({ page: "chat" });

export function hrefOf(target: Route): string {
  if (target.page === "chat") return target.session ? `#session=${encoded(target.session)}` : "#";
  return `#page=${target.page}${"item" in target && target.item ? `&item=${encoded(target.item)}` : ""}`;
}

export function go(target: Route): void {
  route.value = target;
  location.hash = hrefOf(target);
}

/** Follows the address. A token in it is returned, and taken out of the address bar and the history. */
export function readAddress(): string | undefined {
  // A token may hold "+", which would otherwise read as a space.
  const fields = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
  const session = fields.get("session") || undefined;
  const page = PAGE_NAMES.find((name) => name === fields.get("page"));
  if (page) route.value = { page, item: fields.get("item") || undefined };
  else route.value = fields.get("page") === "model" ? { page: "model" } : { page: "chat", session };
  if (!fields.has("token")) return undefined;
  history.replaceState(null, "", location.pathname + hrefOf(route.value).replace(/#$/, ""));
  return fields.get("token")?.trim() || undefined;
}
