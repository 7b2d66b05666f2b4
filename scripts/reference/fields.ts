import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ADMIN_METHODS } from "../../clients/admin/index.ts";
import { METHODS } from "../../core/gateway/methods/index.ts";
import { INSTALL_ROOT } from "../../core/state/paths.ts";
import { Manifest } from "../../sdk/protocol/manifest.ts";
import { BROKER_METHODS, GUEST_METHODS } from "../../sdk/protocol/methods.ts";
import { code, page, table } from "./markdown.ts";

const UNITS = { maxLength: "", maxItems: " items", maxProperties: " keys" };

interface Schema extends Partial<Record<keyof typeof UNITS, number>> {
  properties?: Record<string, Schema>;
  patternProperties?: Record<string, Schema>;
  items?: Schema | Schema[];
  anyOf?: Schema[];
}

export interface Bound {
  /** `*` stands for any item or key. */
  path: string[];
  keyword: keyof typeof UNITS;
  most: number;
  /** The part of the schema that sets it. */
  holder: Schema;
}

export function boundsIn(holder: Schema, path: string[] = []): Bound[] {
  const { properties = {}, patternProperties = {}, items = [], anyOf = [] } = holder;
  const [named, alike] = Array.isArray(items)
    ? [{ ...properties, ...Object.fromEntries(items.entries()) }, Object.values(patternProperties)]
    : [{}, [items]];
  const own = (Object.keys(UNITS) as Bound["keyword"][]).flatMap((keyword) => {
    const most = holder[keyword];
    return most === undefined ? [] : [{ path, keyword, most, holder }];
  });
  return [
    ...own,
    ...Object.entries<Schema>(named).flatMap(([name, inner]) => boundsIn(inner, [...path, name])),
    ...alike.flatMap((inner) => boundsIn(inner, [...path, "*"])),
    ...anyOf.flatMap((inner) => boundsIn(inner, path)),
  ];
}

const partOf = (methods: object, part: string): [string, Schema][] =>
  Object.entries(methods).flatMap(([name, method]) => (method[part] ? [[name, method[part]]] : []));

function bundled(kind: "tools" | "methods", part: string): [string, Schema][] {
  const offered: { name: string }[] = globSync("extensions/*/openclaw.plugin.json", { cwd: INSTALL_ROOT }).flatMap(
    (file) => JSON.parse(readFileSync(join(INSTALL_ROOT, file), "utf8")).contributes?.[kind] ?? [],
  );
  return partOf(Object.fromEntries(offered.map((each) => [each.name, each])), part);
}

/** By the heading of their table. */
export const SCHEMAS: Record<string, [name: string, schema: Schema][]> = {
  "Gateway methods": [...partOf({ ...METHODS, ...ADMIN_METHODS }, "schema"), ...bundled("methods", "params")],
  "Bundled tools": bundled("tools", "parameters"),
  Manifests: [["openclaw.plugin.json", Manifest as Schema]],
  "What an extension asks": partOf(BROKER_METHODS, "params"),
  "What an extension answers": partOf(GUEST_METHODS, "result"),
  "What an extension streams": partOf(GUEST_METHODS, "item"),
};

function rowOf([name, schema]: [string, Schema]): string[][] {
  const fields = boundsIn(schema).map(
    ({ path, keyword, most }) => `${code(path.join(".") || "*")} ${most.toLocaleString("en-US")}${UNITS[keyword]}`,
  );
  return fields.length > 0 ? [[code(name), [...new Set(fields)].join("; ")]] : [];
}

export function fieldReference(): string {
  const sections = Object.entries(SCHEMAS).map(([heading, schemas]) => {
    const rows = schemas.toSorted(([a], [b]) => (a < b ? -1 : 1)).flatMap(rowOf);
    return `## ${heading}\n\n${table(["In", "At most"], rows)}`;
  });
  const introduction =
    "A bare figure counts characters, and `*` stands for any item or key. What is longer is refused. A field that " +
    "is not here has only the [limits](../limits.md) of its whole message.";
  return page("Lengths of fields", introduction, sections);
}
