import { type ChannelAccount, type ChannelConnection, defineExtension, restAfter, urlPath } from "claw/sdk";
import { actionsFor } from "./actions.ts";
import { Api, type User } from "./api.ts";
import { prefixesOf } from "./incoming.ts";
import { Progress } from "./progress.ts";
import { listenOnSocket } from "./socket.ts";

export function mattermost(account: ChannelAccount): ChannelConnection {
  // A mistake in the config shows at once, and not at the first post.
  prefixesOf(account);
  const parts = { account, api: new Api(account), progress: new Progress(account) };
  let known: Promise<User> | undefined;

  function whoAmI(): Promise<User> {
    known ??= parts.api.whoAmI();
    return known;
  }

  return {
    ...actionsFor(parts, whoAmI),
    download: ({ ref }, signal) => parts.api.request("GET", urlPath`/files/${ref}`, undefined, signal),
    listen: () =>
      whoAmI()
        .then((me) => listenOnSocket({ ...parts, me }))
        .catch((error: unknown) => restAfter(error, account)),
    async check() {
      const { username, is_bot } = await whoAmI();
      return is_bot
        ? `@${username}`
        : `@${username}, who is a person and no bot: the agent answers in all of their chats`;
    },
  };
}

export default defineExtension(() => ({ channels: { mattermost } }));
