// The flow policy at the egress gate. A request does not say which call it serves, so it must pass for each in flight.

import type { Approval, ApprovalAnswer } from "../../policy/approvals.ts";
import { decideAddresses, decideName, isGranted } from "../../policy/egress.ts";
import { addressesIn, isVouched } from "../../policy/flow/addresses.ts";
import { type Effect, flowSettings, sourcesOf } from "../../policy/flow/decide.ts";
import { labelsOf, untrusted } from "../../policy/flow/labels.ts";
import { describeCauses } from "../../policy/flow/words.ts";
import type { Grant } from "../../policy/grant.ts";
import { formatTarget, isAddress, type Target } from "../../policy/net-pattern.ts";
import { deny, enforce } from "../../policy/verdict.ts";
import { defaultAgentId } from "../../state/agents.ts";
import type { AskingServices } from "../asking.ts";
import type { OpenCall } from "../broker/call-handles.ts";
import { accountsIn } from "../catalogue/channel-accounts.ts";
import type { Home } from "../home.ts";
import { flowOf } from "./call.ts";
import { accountEffect, clearFlow, judgeFlow, takeAsAnswered } from "./clearance.ts";

/** As much of a request as the gate can read. Of a socket it knows only the target. */
export interface Sighted {
  url: URL;
  method: string;
  headers: ReadonlyMap<string, string>;
  hasBody: boolean;
}

export interface FlowWatch {
  /** Throws unless it may be sent. Call before the name is looked up, which sends that name out too. */
  clear(grant: Grant, target: Target, request?: Sighted): Promise<void>;
  /** Whether a connection that would be held, if nobody can read it, may be for an address that never asks. */
  wantsToRead(grant: Grant, target: Target): boolean;
  /** A server has named the next address. */
  redirected(from: URL, location: string): void;
  /** The owner has just allowed `pattern`, which `grant` now holds, if only for one connection. */
  allowed(grant: Grant, target: Target, pattern: string): void;
}

export interface Sender {
  call: OpenCall;
  /** The command, if it is one. */
  command?: string;
  wait?: (approval: Approval) => Promise<ApprovalAnswer>;
}

/** What ordinary clients send by themselves. Any other header could carry data. */
const PLAIN_HEADERS: Record<string, RegExp> = {
  accept: /^\*\/\*$/,
  "accept-encoding": /^((gzip|br|deflate|zstd|identity),? ?){1,4}$/,
  "accept-language": /^\*$/,
  "sec-fetch-mode": /^cors$/,
  "user-agent": /^(claw|node|(curl|Wget|Python-urllib|python-requests)\/\d\d?(\.\d\d?){1,2})$/,
};

const LAST_HOST_ANSWER = `SELECT decision FROM approvals WHERE kind = 'host' AND principal = ? AND request ->> 'pattern' = ?
  ORDER BY created_at DESC LIMIT 1`;

const hostOf = (target: Target): string => formatTarget(target).replace(/:(80|443)$/, "");

/** False where the gate will refuse it whatever the owner says here. */
export function isReachable(grant: Grant, target: Target): boolean {
  if (decideName(grant, target).kind === "deny") return false;
  const machine = { gatewayPort: undefined, addresses: (): string[] => [] };
  return !isAddress(target.host) || decideAddresses(grant, target, [target.host], machine).kind === "allow";
}

function carriesNothing({ method, headers, hasBody }: Sighted, isBelieved: boolean): boolean {
  if (hasBody || (method !== "GET" && method !== "HEAD")) return false;
  return (
    isBelieved ||
    [...headers].every(([name, value]) => Object.hasOwn(PLAIN_HEADERS, name) && PLAIN_HEADERS[name]?.test(value))
  );
}

/** For what a principal sends outside any call, when nobody could tell the owner what it is for. */
export function refuseKept(principal: string, action: string, target: string, { home, audit }: AskingServices): void {
  const kept = labelsOf(home.db, principal);
  if (kept.length === 0 || isToldAnyway(principal, home)) return;
  const { config } = home.config.current();
  const { mode, trusted } = flowSettings(config, defaultAgentId(config));
  const causes = sourcesOf(kept, trusted);
  if (mode === "off" || causes.untrusted.length === 0) return;
  const message = `${principal} may have kept text from a call that the owner did not allow to be sent. ${describeCauses(causes)}`;
  const verdict = deny("FLOW_DENIED", message, "Use one of its tools, and allow that");
  enforce(audit, { principal, action, target, verdict });
}

/** A provider or a channel that is in use is told the conversation. */
function isToldAnyway(principal: string, home: Home): boolean {
  const catalogue = home.catalogue();
  const inUse = [...catalogue.routes.filter(({ isReady }) => isReady), ...accountsIn(catalogue)];
  return inUse.some(({ extension }) => extension.principal === principal);
}

/** `senders` gives the calls or commands that the sandbox is working for at that moment. */
export function watchFlow(senders: () => Sender[], services: AskingServices): FlowWatch {
  const { db } = services.home;

  /** The hosts named for a skill or plugin are its own. To the agent, and to a tool that fetches, every host is new. */
  function effectOf(grant: Grant, target: Target, { call, command }: Sender, request?: Sighted): Effect {
    const what = command ?? (request ? `${request.method} ${request.url.href}` : "a connection");
    const isOwn = !grant.principal.startsWith("agent:") && !call.flow?.declares("fetch") && isGranted(grant, target);
    const destination = hostOf(target);
    const isNamed = grant.principal.startsWith("agent:") && grant.net.some(({ pattern }) => pattern === destination);
    if (!isOwn) return { kind: "request", destination, what, isNamed };
    const named = { ...grant, net: grant.net.filter(({ pattern }) => pattern !== "public") };
    return accountEffect(named, grant.secrets.length > 0, what);
  }

  return {
    async clear(grant, target, request): Promise<void> {
      if (!isReachable(grant, target)) return;
      const { principal } = grant;
      const all = senders();
      if (all.length === 0) return refuseKept(principal, "flow.request", hostOf(target), services);
      const href = request?.url.href ?? "";
      const named = all.filter(({ call }) => call.flow?.addresses.has(href));
      const isKnown = named.length > 0 || all.some(({ call }) => request && isVouched(db, call.sessionId, href));
      for (const sender of all) {
        const { call, wait } = sender;
        const flow = flowOf(db, call);
        // An outside agent was asked about when it was handed its turn.
        if (call.project || flow.declares("browse") || (flow.declares("search") && isGranted(grant, target))) continue;
        const isFree =
          flow.isHandedOver || (request && isKnown && carriesNothing(request, flow.isBelieved && !sender.command));
        if (!isFree)
          await clearFlow({ principal, call, wait, effect: effectOf(grant, target, sender, request) }, services);
      }
      for (const { call } of named.length > 0 ? named : all) {
        const flow = flowOf(db, call);
        flow.usedNetwork = true;
        // Their results say where they came from.
        if (flow.declares("browse") || flow.declares("search")) continue;
        const isWeb = (flow.isBelieved && flow.declares("fetch")) || principal.startsWith("agent:");
        flow.bring([untrusted(isWeb ? `web:${hostOf(target)}` : principal)]);
      }
    },
    wantsToRead(grant, target): boolean {
      const isThere = (href: string): boolean => href.startsWith(`https://${hostOf(target)}/`);
      return senders().some((sender) => {
        const { call, command = "" } = sender;
        // Another program may not trust the gate's certificates, and would fail where it could have asked.
        if (!/\bcurl\s/.test(command)) return false;
        const known = addressesIn(command).filter((href) => isThere(href) && isVouched(db, call.sessionId, href));
        if (known.length === 0 && ![...flowOf(db, call).addresses].some(isThere)) return false;
        return ["ask", "deny"].includes(judgeFlow(call, effectOf(grant, target, sender), services).kind);
      });
    },
    redirected(from, location): void {
      const next = URL.parse(location, from.href)?.href.replace(/#.*/s, "");
      const all = next ? senders().map(({ call }) => flowOf(db, call)) : [];
      const named = all.filter(({ addresses }) => addresses.has(from.href));
      for (const { addresses } of named.length > 0 ? named : all) addresses.add(next as string);
    },
    allowed(grant, target, pattern): void {
      const answer = db.get<{ decision: string }>(LAST_HOST_ANSWER, grant.principal, pattern);
      for (const sender of senders()) {
        const attempt = { principal: grant.principal, call: sender.call, effect: effectOf(grant, target, sender) };
        takeAsAnswered(attempt, answer?.decision === "allow-always", services);
      }
    },
  };
}
