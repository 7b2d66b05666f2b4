// Encrypted rooms cannot be read. Whoever writes in one is told so, and offered a chat that works.
import { type ChannelAccount, describeError, patiently, urlPath } from "claw/sdk";
import type { Api } from "./api.ts";
import type { Progress } from "./progress.ts";
import type { Room, Rooms } from "./rooms.ts";

const DIRECT_REPEAT_MS = 3_600_000;
const CANNOT_READ = "I cannot read this room: it is end-to-end encrypted, which claw does not support.";
const ELSEWHERE = "Invite me to a room that was made with encryption off.";

export class EncryptionNotices {
  readonly #account: ChannelAccount;
  readonly #api: Api;
  readonly #rooms: Rooms;
  readonly #progress: Progress;

  constructor(account: ChannelAccount, api: Api, rooms: Rooms, progress: Progress) {
    this.#account = account;
    this.#api = api;
    this.#rooms = rooms;
    this.#progress = progress;
  }

  /** A group is told once, since people there mostly write to each other. */
  async give(id: string, { partner }: Room): Promise<void> {
    const last = this.#progress.toldAt(id);
    if (last && (!partner || last > Date.now() - DIRECT_REPEAT_MS)) return;
    await this.#progress.noteTold(id);
    console.warn(`${id} is encrypted, so nothing in it is read`);
    const body = `${CANNOT_READ} ${await this.#advice(partner).catch(() => ELSEWHERE)}`;
    const path = urlPath`/v3/rooms/${id}/send/m.room.message/${crypto.randomUUID()}`;
    const send = (): Promise<unknown> => this.#api.call("PUT", path, { msgtype: "m.notice", body, "m.mentions": {} });
    await patiently(send, this.#account.signal).catch((error) =>
      console.warn(`Cannot say so there: ${describeError(error)}`),
    );
  }

  async #advice(partner: string | undefined): Promise<string> {
    if (!partner) return ELSEWHERE;
    const other = await this.#rooms.directWith(partner);
    if ((await this.#rooms.describe(other))?.isEncrypted)
      return "My homeserver encrypts every new chat; its admin can change that.";
    return `I have invited you to a chat that is not encrypted. Please write there: https://matrix.to/#/${other}`;
  }
}
