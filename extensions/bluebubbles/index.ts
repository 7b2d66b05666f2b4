import { type ChannelAccount, type ChannelConnection, defineExtension, restAfter, urlPath } from "claw/sdk";
import { actionsFor } from "./actions.ts";
import { receive } from "./receiver.ts";
import { Server } from "./server.ts";

export function bluebubbles(account: ChannelAccount): ChannelConnection {
  const server = new Server(account);

  async function check(): Promise<string> {
    const { detected_imessage, server_version } = await server.info();
    const limit = (await server.hasPrivateApi()) ? "" : ", without the Private API";
    return `${detected_imessage ?? "an unknown address"} on BlueBubbles ${server_version}${limit}`;
  }

  return {
    ...actionsFor(account, server),
    check,
    listen: () =>
      check()
        .then((detail) => receive(account, server, detail))
        .catch((error: unknown) => restAfter(error, account)),
    download: ({ ref }, signal) => server.fetch(urlPath`/attachment/${ref}/download`, { signal }),
  };
}

export default defineExtension(() => ({ channels: { bluebubbles } }));
