import type { ChatChoice } from "../../sdk/protocol/runs.ts";
import { accountsIn } from "../host/channel-accounts.ts";
import type { Origin } from "../lanes/run.ts";
import type { Services } from "./services.ts";

/** The chat that words go to when no message there asked for them. Undefined for the gateway's own clients. */
export async function chatFor(to: ChatChoice, sessionKey: string, services: Services): Promise<Origin | undefined> {
  if (typeof to === "string" && accountsIn(services.host.catalogue()).length === 0) return undefined;
  return (await services.channels()).chatFor(to, sessionKey);
}
