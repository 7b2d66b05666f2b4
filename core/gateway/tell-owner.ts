import { describeError } from "../../sdk/protocol/error.ts";
import { canonicalSessionKey } from "../context/session-key.ts";
import { WAKE_SENDER } from "../lanes/run.ts";
import { chatFor } from "./destinations.ts";
import type { Services } from "./services.ts";

/** Sends claw's own words to the owner's last direct chat and main session, once for each `id`. */
export async function tellOwner(id: string, text: string, services: Services): Promise<void> {
  const { runner, home, log } = services;
  try {
    if (runner.find(id)) return;
    const sessionKey = canonicalSessionKey(home.config.current().config);
    const origin = await chatFor("owner", sessionKey, services);
    if (runner.find(id)) return;
    const from = { sender: WAKE_SENDER, isOwner: false, parentId: null, authority: [] };
    runner.tell({ ...from, id, sessionKey, options: { origin } }, text);
    log.warn(text);
  } catch (error) {
    log.error(`Cannot tell the owner "${text}": ${describeError(error)}`);
  }
}
