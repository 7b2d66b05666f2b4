import { type ChannelAccount, type ChannelConnection, defineExtension, fromBase64, receiveOnlyCopy } from "claw/sdk";
import { actionsFor } from "./actions.ts";
import { Daemon } from "./daemon.ts";
import { type Envelope, incomingOf } from "./incoming.ts";

const CHECK_TIMEOUT_MS = 25_000;

export function signal(account: ChannelAccount): ChannelConnection {
  const daemon = new Daemon(account);

  /** It reads only the daemon's own files, and fails for a number that the daemon does not have. */
  async function check(): Promise<string> {
    await daemon.call("listGroups", {}, AbortSignal.any([account.signal, AbortSignal.timeout(CHECK_TIMEOUT_MS)]));
    return daemon.number;
  }

  return {
    ...actionsFor(account, daemon),
    check,
    async listen() {
      const detail = await check();
      for await (const data of daemon.events(account.signal, () => account.report({ state: "connected", detail }))) {
        const event: { envelope?: Envelope; account?: string; exception?: { message: string } } = JSON.parse(data);
        if (event.exception) console.warn(`signal-cli could not read a message: ${event.exception.message}`);
        const message = event.envelope && incomingOf(event.envelope, event.account ?? daemon.number, account.settings);
        if (message) await receiveOnlyCopy(account, message);
      }
    },
    async download({ ref }, stopped) {
      const { data } = await daemon.call<{ data: string }>("getAttachment", { id: ref }, stopped);
      return new Response(fromBase64(data));
    },
  };
}

export default defineExtension(() => ({ channels: { signal } }));
