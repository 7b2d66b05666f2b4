import { type ChannelAccount, type ChannelConnection, ClawError, defineExtension } from "claw/sdk";
import { actionsFor } from "./actions.ts";
import { Device, loginCommand } from "./device.ts";
import { idOf } from "./ids.ts";
import { keepKeysOutOfLog } from "./logging.ts";
import { download } from "./media.ts";
import { RecentMessages } from "./recent.ts";
import { Session } from "./session.ts";

keepKeysOutOfLog();

export default defineExtension(({ storage }) => {
  /** By account. What is recent outlasts a connection. */
  const devices = new Map<string, Device>();
  const recents = new Map<string, RecentMessages>();

  function whatsapp(account: ChannelAccount): ChannelConnection {
    const recent = recents.get(account.id) ?? new RecentMessages();
    recents.set(account.id, recent);
    const device = new Device(account, storage, recent);
    return {
      ...actionsFor(account, () => device.connected(), recent),
      download,
      async listen() {
        devices.set(account.id, device);
        await device.listen().finally(() => devices.get(account.id) === device && devices.delete(account.id));
      },
      // A second connection would throw the first one out.
      async check() {
        const number = idOf((await new Session(storage, account.id).savedCreds())?.me?.id);
        if (number) return number;
        throw new ClawError("REFUSED", "It is not linked to a phone", `Run \`${loginCommand(account.id)}\``);
      },
    };
  }

  async function logOut({ accountId }: { accountId: string }): Promise<{ wasLinked: boolean; note?: string }> {
    const session = new Session(storage, accountId);
    const wasLinked = (await session.savedCreds()) !== undefined;
    const wasTold = wasLinked && (await devices.get(accountId)?.logOut());
    await session.erase();
    recents.delete(accountId);
    const note = "WhatsApp could not be told. On the phone, remove claw under Linked devices";
    return wasLinked && !wasTold ? { wasLinked, note } : { wasLinked };
  }

  return { channels: { whatsapp }, methods: { "whatsapp.logout": logOut } };
});
