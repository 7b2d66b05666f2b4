// The flow policy around one tool call. What a tool declares lets the owner be asked before anything has begun; the
// broker and the gate still judge what it really does.
import type { ToolResult } from "../../sdk/protocol/conversation.ts";
import type { ToolEffect } from "../../sdk/protocol/flow.ts";
import { textOf } from "../context/content.ts";
import type { Tool } from "../context/toolset.ts";
import type { OpenCall } from "../host/call-handles.ts";
import type { AskingServices } from "../host/exec/clearance.ts";
import { accountEffect, clearFlow, noteKept } from "../host/flow.ts";
import { type CallFlow, flowOf } from "../host/flow-call.ts";
import { labelChanged, markFiles, readLines, readNamed } from "../host/flow-files.ts";
import { isReachable } from "../host/flow-network.ts";
import { realPathOf } from "../host/workspace/rules.ts";
import { type Effect, flowSettings, isTrusted, sourcesOf } from "../policy/flow.ts";
import * as store from "../policy/flow-store.ts";
import { canonicalHost, targetOfUrl } from "../policy/net-pattern.ts";
import type { Database } from "../state/database.ts";

export interface ToolUse {
  tool: Tool;
  args: Record<string, unknown>;
  call: OpenCall;
  /** The system prompt, whose addresses are the owner's. */
  system: string;
}

const MAX_PAGES_KNOWN = 1000;
/** By session: the host of the page that a browsing tool last reported. */
const pages = new Map<string, string>();

function valuesAt(value: unknown, names: readonly string[], isWanted = false): string[] {
  if (typeof value !== "object" || value === null) return isWanted && value !== null ? [String(value)] : [];
  return Object.entries(value).flatMap(([key, inner]) => valuesAt(inner, names, isWanted || names.includes(key)));
}

function valuesFor({ args }: ToolUse, { arguments: names = [], ignore = [] }: ToolEffect): string[] {
  return valuesAt(args, names).filter((value) => value !== "" && !ignore.includes(value));
}

/** What a text may be opened as. Only a browser takes one without a scheme. */
function urlsOf(written: string, isBrowser: boolean): URL[] {
  const text = written.trim();
  const forms = /^https?:/i.test(text) ? [text] : isBrowser ? [`https://${text}`, `http://${text}`] : [];
  const urls = forms.flatMap((form) => URL.parse(form) ?? []);
  // A page's script can read what follows "#", which a server never sees.
  if (!isBrowser) for (const url of urls) url.hash = "";
  return urls;
}

async function clearAddress(written: string, use: ToolUse, services: AskingServices): Promise<void> {
  const { db } = services.home;
  const { call, tool, system } = use;
  const { principal, grant } = tool.extension;
  const flow = flowOf(db, call);
  const isBrowser = flow.declares("browse");
  const urls = urlsOf(written, isBrowser);
  const [url] = urls;
  if (!url) return;
  // A browser may be the owner's own, which no gate stands before.
  if (!isBrowser && (!canonicalHost(url.hostname) || !isReachable(grant, targetOfUrl(url)))) return;
  const isKnown = ({ href }: URL): boolean =>
    store.isVouched(db, call.sessionId, href) || store.addressesIn(system).includes(href);
  if (flow.isLabelled && !urls.some(isKnown)) {
    const effect: Effect = { kind: "request", destination: url.host, what: url.href };
    await clearFlow({ principal, call, effect, isFirstStep: true }, services);
  }
  for (const { href } of urls) flow.addresses.add(href);
  store.vouch(db, call.sessionId, [url.href]);
  // It may answer from a cache, with no request for the gate to see.
  if (flow.isBelieved) flow.bring([store.untrusted(`web:${url.host}`)]);
}

async function clearDeclared(use: ToolUse, services: AskingServices): Promise<void> {
  const { call, tool, args } = use;
  const clear = (effect: Effect): Promise<boolean> =>
    clearFlow({ principal: tool.extension.principal, call, effect, isFirstStep: true }, services);
  const { effects } = flowOf(services.home.db, call);
  const valuesOf = (kind: ToolEffect["kind"]): string[] =>
    effects.filter((effect) => effect.kind === kind).flatMap((effect) => valuesFor(use, effect));
  for (const written of valuesOf("fetch")) await clearAddress(written, use, services);
  const what = valuesOf("submit").join(", ");
  if (what) await clear({ kind: "submit", destination: pages.get(call.sessionId) ?? "an unknown address", what });
  if (effects.some(({ kind }) => kind === "schedule")) {
    const gist = valuesOf("schedule").join(" ");
    await clear({ kind: "job", destination: "scheduled jobs", what: gist || JSON.stringify(args) });
  }
}

/** A stranger's code can keep what it is given, and send it later. So the moment to ask is before it is given. */
async function clearStranger({ tool, args, call }: ToolUse, services: AskingServices): Promise<() => void> {
  const { principal, grant } = tool.extension;
  const flow = flowOf(services.home.db, call);
  flow.stranger = principal;
  flow.hold(store.labelsOf(services.home.db, principal));
  // One that cannot be read now may be there when it is used.
  const keys = await Promise.all(grant.secrets.map(({ value }) => value().catch(() => "unknown")));
  const hasSecrets = keys.some(Boolean);
  const attempt = { principal, call, effect: accountEffect(grant, hasSecrets, `${tool.name} ${JSON.stringify(args)}`) };
  if (!tool.effects) await clearFlow({ ...attempt, isFirstStep: true }, services);
  const keep = (): void => noteKept(attempt, services);
  keep();
  flow.bring([store.untrusted(principal), ...(hasSecrets ? [store.personal(principal)] : [])]);
  return keep;
}

/** Whether the addresses in a result were written by somebody who had none of the session's data to put in them. */
function vouchesFor({ extension }: Tool, flow: CallFlow): boolean {
  if (flow.stranger) return flow.usedNetwork && sourcesOf(flow.held).private.every((each) => each === flow.stranger);
  const isFetched = flow.addresses.size > 0 || flow.declares("browse") || flow.declares("search");
  // Another run may have read anything, and written its answer under that.
  return isFetched || (!flow.isLabelled && !extension.grant.abilities.includes("runs"));
}

function readResult(db: Database, { tool, call, args }: ToolUse, { content, details, isError }: ToolResult): void {
  const flow = flowOf(db, call);
  const { principal, grant } = tool.extension;
  const text = textOf(content);
  const page = URL.parse(String(Object(details).finalUrl ?? Object(details).url))?.host;
  if (flow.isBelieved && page && flow.declares("fetch")) flow.bring([store.untrusted(`web:${page}`)]);
  if (flow.declares("browse") && page) {
    pages.delete(call.sessionId);
    pages.set(call.sessionId, page);
    if (pages.size > MAX_PAGES_KNOWN) pages.delete(pages.keys().next().value as string);
  } else if (flow.declares("browse") || flow.declares("search")) flow.bring([store.untrusted(principal)]);

  if (flow.declares("relay")) flow.read([store.untrusted(principal)]);
  if (flow.declares("recall")) {
    const cited = `${JSON.stringify(args)} ${text}`;
    flow.read([store.personal("memory")]);
    readNamed(db, flow, realPathOf(call.workspace), cited, "citation");
    for (const id of new Set(cited.match(/\b[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\b/g)))
      flow.read(store.sessionLabels(db, id).filter(store.isUntrusted), store.sessionHolder(id));
  }
  if (grant.workspace || grant.abilities.includes("exec")) readLines(db, flow, text);
  if (grant.abilities.includes("exec")) readNamed(db, flow, realPathOf(call.workspace), text, "output");
  if (isError || flow.isQuarantined || !vouchesFor(tool, flow)) return;
  store.vouch(db, call.sessionId, store.withoutEchoes(db, call.sessionId, store.addressesIn(text)));
}

/** Asks what must be asked, makes the call, and labels the session with what it brings. */
export async function underFlow(
  use: ToolUse,
  services: AskingServices,
  invoke: () => Promise<ToolResult>,
): Promise<ToolResult> {
  const { db, config } = services.home;
  const { tool, args, call } = use;
  const { principal, origin, instance, manifest, grant } = tool.extension;
  const flow = flowOf(db, call);
  const isOurs = origin === "bundled" && !instance;
  flow.isBelieved = isOurs || isTrusted(flowSettings(config.current().config, call.agentId).trusted, principal);
  flow.effects = (tool.effects ?? []).filter(
    ({ kind, when = {} }) =>
      (flow.isBelieved || !["browse", "search", "recall"].includes(kind)) &&
      Object.entries(when).every(([name, values]) => valuesAt(args, [name]).some((value) => values.includes(value))),
  );
  const mayEcho =
    flow.isLabelled && ["fetch", "browse", "search"].some((kind) => tool.effects?.some((each) => each.kind === kind));
  if (mayEcho) store.suspect(db, call.sessionId, store.addressesIn(valuesAt(args, [], true).join(" ")));
  await clearDeclared(use, services);
  const keep = isOurs ? undefined : await clearStranger(use, services);
  const mounts = manifest.runtime !== "isolate" && manifest.container?.mountsWorkspace !== false;
  const mark = mounts && grant.workspace === "rw" && (await markFiles(db, call));
  try {
    const result = await invoke();
    readResult(db, use, result);
    return result;
  } finally {
    if (db.isOpen) keep?.();
    if (db.isOpen && mark) await labelChanged(db, call, ".", mark);
  }
}
