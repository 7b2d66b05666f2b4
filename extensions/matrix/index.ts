import { type ChannelAccount, type ChannelConnection, defineExtension, restAfter } from "claw/sdk";
import { actionsFor, download } from "./actions.ts";
import { Api } from "./api.ts";
import { policyOf } from "./invitations.ts";
import { Progress } from "./progress.ts";
import { Rooms } from "./rooms.ts";
import { Poller } from "./sync.ts";

export function matrix(account: ChannelAccount): ChannelConnection {
  const api = new Api(account, String(account.settings.deviceId ?? `CLAW_${account.id.toUpperCase()}`));
  const progress = new Progress(account);
  let known: Promise<Rooms> | undefined;

  function rooms(): Promise<Rooms> {
    known ??= api.whoAmI().then((me) => new Rooms(account, api, me));
    return known;
  }

  return {
    ...actionsFor(api, progress, rooms),
    download: (attachment, signal) => download(attachment, api, signal),
    listen: () =>
      rooms()
        .then((found) => new Poller(account, api, found, progress).run())
        .catch((error: unknown) => restAfter(error, account)),
    async check() {
      policyOf(account);
      // As another device, or it would log a running gateway out.
      const visit = new Api(account, "CLAW_CHECK");
      return `${await visit.whoAmI().finally(() => visit.logOut())}, which reads no encrypted room`;
    },
  };
}

export default defineExtension(() => ({ channels: { matrix } }));
