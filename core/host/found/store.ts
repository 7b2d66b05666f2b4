// The tools that an extension last listed, and which of them the owner has. Reading it runs no code.
import { isDeepStrictEqual } from "node:util";
import type { FoundTool } from "../../../sdk/protocol/found-tools.ts";
import type { Grantee } from "../../policy/grant-store.ts";
import type { Database } from "../../state/database.ts";
import { digestOf } from "../../state/digest.ts";

export interface PinnedTool extends FoundTool {
  /** What the model calls it. */
  id: string;
  /** Only an accepted one is described to the model, and a changed one cannot be called. */
  state: "accepted" | "changed" | "new";
  /** What was accepted, for one that has changed. */
  was?: FoundTool | undefined;
}

export interface Found {
  /** Of each tool's id. */
  prefix: string;
  /** Undefined until they were first listed. */
  tools: PinnedTool[] | undefined;
  /** Why the last listing failed. */
  problem: string | undefined;
  /** The `WWW-Authenticate` header with which its server last refused it. */
  challenge: string | undefined;
}

type Row = Record<"listed" | "pinned" | "problem" | "challenge", string | null>;

/** The shortest limit among providers. */
const MAX_ID_LENGTH = 64;
const MAX_PREFIX_LENGTH = 30;

const shortened = (text: string, length: number, whole: string): string =>
  `${text.slice(0, length - 7)}-${digestOf(whole).slice(0, 6)}`;

/** It ends at the first `__`, so one extension's tool cannot pass for another's. */
export function prefixOf(principal: string): string {
  const [kind, name = ""] = principal.split(":");
  const word = (/^[a-z]/.test(name) ? name : `${kind}-${name}`).replace(/_+/g, "_").replace(/_$/, "");
  return `${word.length > MAX_PREFIX_LENGTH ? shortened(word, MAX_PREFIX_LENGTH, name) : word}__`;
}

/** Names that every provider takes, and that differ in more than case. */
export function toolIds(prefix: string, names: string[]): string[] {
  const plain = names.map((name) => prefix + name.replace(/[^\w-]/g, "-"));
  const alike = Map.groupBy(plain, (id) => id.toLowerCase());
  return names.map((name, index) => {
    const id = plain[index] ?? "";
    const isContested = alike.get(id.toLowerCase())?.length !== 1 && id !== (prefix + name).toLowerCase();
    return id.length > MAX_ID_LENGTH || isContested ? shortened(id, MAX_ID_LENGTH, name) : id;
  });
}

/** Names exactly what the owner was shown. */
export const digestOfTool = ({ name, description, parameters }: FoundTool): string =>
  digestOf(name, description, parameters);

function rowOf(db: Database, { principal, source }: Grantee): Partial<Row> {
  return db.get<Row>("SELECT * FROM found_tools WHERE principal = ? AND source = ?", principal, source) ?? {};
}

/** Says whether that changed anything. */
function update(db: Database, grantee: Grantee, changes: Partial<Row>): boolean {
  const old = rowOf(db, grantee);
  if (Object.entries(changes).every(([column, value]) => (old[column as keyof Row] ?? null) === value)) return false;
  const { listed, pinned, problem, challenge } = { ...old, ...changes };
  const row = [grantee.principal, grantee.source, listed, pinned, problem, challenge];
  db.run("INSERT OR REPLACE INTO found_tools VALUES (?, ?, ?, ?, ?, ?)", ...row);
  return true;
}

const byName = (tools: FoundTool[]): Map<string, FoundTool> => new Map(tools.map((tool) => [tool.name, tool]));

export function readFound(db: Database, grantee: Grantee): Found {
  const { listed, pinned, problem, challenge } = rowOf(db, grantee);
  const prefix = prefixOf(grantee.principal);
  const found: FoundTool[] = JSON.parse(listed ?? "[]");
  const pins = byName(pinned === listed ? found : JSON.parse(pinned ?? "[]"));
  const names = found.map(({ name }) => name);
  const ids = toolIds(prefix, names);
  const tools = found.map((tool, index): PinnedTool => {
    const was = pins.get(tool.name);
    const named = { ...tool, id: ids[index] ?? "" };
    if (!was) return { ...named, state: "new" };
    return isDeepStrictEqual(was, tool) ? { ...named, state: "accepted" } : { ...named, state: "changed", was };
  });
  return {
    prefix,
    tools: listed ? tools : undefined,
    problem: problem ?? undefined,
    challenge: challenge ?? undefined,
  };
}

/** The first list is pinned as it is. Says whether anything changed. */
export function saveList(db: Database, grantee: Grantee, tools: FoundTool[]): boolean {
  const bare = tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
  const listed = JSON.stringify([...byName(bare).values()]);
  return db.commit(() => update(db, grantee, { listed, pinned: rowOf(db, grantee).pinned ?? listed, problem: null }));
}

export function saveProblem(db: Database, grantee: Grantee, problem: string): boolean {
  return db.commit(() => update(db, grantee, { problem }));
}

export function saveChallenge(db: Database, grantee: Grantee, challenge: string): void {
  db.commit(() => update(db, grantee, { challenge }));
}

/** Pins the tools that still are as the owner saw them. */
export function acceptTools(db: Database, grantee: Grantee, digests: string[]): void {
  db.commit(() => {
    const { listed, pinned } = rowOf(db, grantee);
    const seen = JSON.parse(listed ?? "[]").filter((tool: FoundTool) => digests.includes(digestOfTool(tool)));
    const pins = byName([...JSON.parse(pinned ?? "[]"), ...seen]);
    if (listed) update(db, grantee, { pinned: JSON.stringify([...pins.values()]) });
  });
}

export const waitingIn = ({ tools = [] }: Found): PinnedTool[] => tools.filter(({ state }) => state !== "accepted");

/** One line or more for the owner on a tool that waits. */
export function describeChange({ id, description, parameters, was }: PinnedTool): string {
  const lines = [`${id} ${was ? "has changed" : "is new"}`];
  const parts = {
    description: [was?.description, description],
    parameters: [was && JSON.stringify(was.parameters), JSON.stringify(parameters)],
  };
  for (const [part, [before, now]] of Object.entries(parts)) {
    if (before === now) continue;
    if (before !== undefined) lines.push(`  ${part} was: ${before.replace(/\s+/g, " ")}`);
    lines.push(`  ${part} now: ${now?.replace(/\s+/g, " ")}`);
  }
  return lines.join("\n");
}

export const reviewCommand = (principal: string): string => `claw grants tools ${principal}`;
