import type { BrokerMethods } from "../../sdk/protocol/methods.ts";
import type { Handlers } from "../../sdk/protocol/peer.ts";
import type { SessionAccess } from "../gateway/session-access.ts";
import type { Lazy } from "../state/lazy.ts";
import type { Checked } from "./broker.ts";
import type { OpenCall } from "./call-handles.ts";

type SessionMethods = Pick<BrokerMethods, Extract<keyof BrokerMethods, `sessions.${string}`>>;

/** The broker's `sessions.*` methods. */
export function sessionHandlers(
  { principal, handles, need, insist }: Checked,
  access: Lazy<SessionAccess>,
): Handlers<SessionMethods> {
  /** An index reads page after page, so only refusals go to the audit log. */
  function callOf(handle: string, target = ""): OpenCall {
    const call = handles.find(principal, handle);
    insist("sessions", target);
    return call;
  }
  return {
    "sessions.list": async ({ handle, ...query }) => (await access()).list(callOf(handle), query),
    "sessions.read": async ({ handle, session, ...query }) =>
      (await access()).read(principal, callOf(handle, session), session, query),
    "sessions.status": async ({ handle, session }) =>
      (await access()).status(principal, callOf(handle, session), session),
    async "sessions.chooseModel"({ handle, session, model }) {
      need("control", session);
      (await access()).chooseModel(principal, callOf(handle, session), session, model);
      return null;
    },
  };
}
