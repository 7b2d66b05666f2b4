import type { BrokerMethods } from "../../sdk/protocol/methods.ts";
import type { Handlers } from "../../sdk/protocol/peer.ts";
import type { SessionChoice } from "../../sdk/protocol/runs.ts";
import type { ExtensionRuns } from "../lanes/extension-runs.ts";
import type { Checked } from "./broker.ts";

type RunMethods = Pick<BrokerMethods, Extract<keyof BrokerMethods, `runs.${string}`>>;

/** The broker's `runs.*` methods. */
export function runHandlers({ principal, handles, need, insist }: Checked, runs: ExtensionRuns): Handlers<RunMethods> {
  /** Returns the session's name, for the audit log. */
  function reach({ session = "", sessionKey, agentId }: SessionChoice): string {
    if (sessionKey !== undefined || agentId !== undefined) need("sessions", sessionKey ?? session);
    return sessionKey ?? session;
  }
  return {
    async "runs.start"({ handle, ...request }) {
      const parent = handle ? handles.find(principal, handle) : undefined;
      need("runs", request.sessionKey ?? request.session ?? "");
      const session = reach(request);
      if (request.asAgent || request.eventsOf || (request.startsAfresh && request.sessionKey)) need("control", session);
      if (request.deliver) need("send", session);
      return { runId: await runs.start(principal, request, parent) };
    },
    async "runs.announce"(request) {
      need("send", reach(request));
      return { hasChat: await runs.announce(principal, request) };
    },
    "runs.report"(request) {
      for (const ability of ["runs", "sessions", "send"] as const) need(ability, request.runId);
      runs.report(principal, request, () => need("control", request.runId));
      return null;
    },
    "runs.children": ({ handle }) => runs.children(principal, handles.find(principal, handle)),
    "runs.endTurn"({ handle }) {
      const call = handles.find(principal, handle);
      need("control", call.sessionKey);
      runs.endTurn(call);
      return null;
    },
    "runs.wait": ({ runId }, { signal }) => runs.wait(principal, runId, signal),
    "runs.find": ({ runId }) => runs.find(principal, runId),
    "runs.stop"({ runId }) {
      runs.stop(principal, runId);
      return null;
    },
    "runs.hasEvents"(session) {
      insist(session.sessionKey === undefined && session.agentId === undefined ? "runs" : "sessions", "events");
      return { hasEvents: runs.hasEvents(principal, session) };
    },
    "runs.notify"({ text, isQuiet, ...session }) {
      need("runs", reach(session));
      runs.notify(principal, session, text, isQuiet);
      return null;
    },
  };
}
