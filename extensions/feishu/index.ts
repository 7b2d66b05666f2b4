import { type ChannelAccount, type ChannelConnection, defineExtension, restAfter, ServiceRefusal } from "claw/sdk";
import { actionsFor } from "./actions.ts";
import { Api, type Bot } from "./api.ts";
import { Receiver } from "./incoming.ts";
import { listenOnSocket } from "./socket.ts";

const NO_WEBHOOKS =
  "claw takes Feishu's events only by the long connection. Choose that under Events & Callbacks, and unset connectionMode";

export function feishu(account: ChannelAccount): ChannelConnection {
  const api = new Api(account);
  const said = new Map<string, string>();

  async function identify(): Promise<Bot> {
    if (account.settings.connectionMode === "webhook") throw new ServiceRefusal(401, NO_WEBHOOKS);
    return api.bot();
  }

  async function listen(): Promise<void> {
    const bot = await identify();
    const receiver = new Receiver(account, api, bot, said);
    await listenOnSocket(account, api, bot.app_name, (event) => receiver.take(event));
  }

  return {
    ...actionsFor(account, api, said),
    listen: () => listen().catch((error: unknown) => restAfter(error, account)),
    async check() {
      const { app_name } = await identify();
      await api.endpoint();
      return app_name;
    },
  };
}

export default defineExtension(() => ({ channels: { feishu } }));
