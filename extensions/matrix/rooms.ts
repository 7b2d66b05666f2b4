// What kind of room each is, and which one is a person's direct chat.
import { asLabel, type ChannelAccount, oneAtATime, ServiceRefusal, unlessRejected, urlPath } from "claw/sdk";
import type { Api } from "./api.ts";
import { fieldOf, type Page, textOf } from "./events.ts";

export interface Room {
  name: string | undefined;
  isEncrypted: boolean;
  /** The only other person in it, if it is a direct chat. */
  partner: string | undefined;
}

/** By person, the rooms that clients show as direct chats. */
type DirectRooms = Record<string, string[]>;

const MAX_KNOWN_ROOMS = 1000;

export const isListed = ({ settings }: ChannelAccount, room: string): boolean =>
  [settings.groups, settings.rooms].some((list) => Object.hasOwn(Object(list), room));

/** A direct chat's id names its person too, since the room may one day be a group, or be left. */
export const directChatId = (user: string, room: string): string => `${user}/${room}`;
const DIRECT_CHAT = /^(@[^:]+:[^/]+)\/(!.*)$/s;

export class Rooms {
  readonly #account: ChannelAccount;
  readonly #api: Api;
  readonly me: string;
  readonly #known = new Map<string, Promise<Room | undefined>>();
  /** Each change to the direct chats writes their whole list, so they take turns. */
  readonly #inTurn = oneAtATime();

  constructor(account: ChannelAccount, api: Api, me: string) {
    this.#account = account;
    this.#api = api;
    this.me = me;
  }

  /** Undefined for a room that the bot is not in. */
  describe(id: string): Promise<Room | undefined> {
    if (this.#known.size >= MAX_KNOWN_ROOMS) this.#known.clear();
    const room =
      this.#known.get(id) ??
      this.#describe(id).catch((error: unknown) => {
        this.forget(id);
        throw error;
      });
    this.#known.set(id, room);
    return room;
  }

  /** Its state has changed. */
  forget(id: string): void {
    this.#known.delete(id);
  }

  async nameOf(room: string, user: string): Promise<string | undefined> {
    const member = await this.#api.read(urlPath`/v3/rooms/${room}/state/m.room.member/${user}`).catch(unlessRejected);
    return asLabel(textOf(member, "displayname"));
  }

  /** The room that a target names: by its id, by an alias, or by the person whose direct chat it is. */
  async idOf(target: string): Promise<string> {
    const name = target.replace(/^user:/, "");
    if (name.startsWith("!")) return name;
    const [, user = name, room] = DIRECT_CHAT.exec(name) ?? [];
    if (room && (await this.describe(room))?.partner === user) return room;
    if (name.startsWith("@")) return this.directWith(user);
    if (name.startsWith("#"))
      return (await this.#api.read<{ room_id: string }>(urlPath`/v3/directory/room/${name}`)).room_id;
    throw new ServiceRefusal(400, `"${target}" is no target. Give !room:server, #alias:server or @person:server`);
  }

  /** One that is not encrypted, if the homeserver allows that. It is made if there is none. */
  directWith(user: string): Promise<string> {
    return this.#inTurn(async () => {
      const direct = await this.#directRooms();
      for (const id of (direct[user] ?? []).toReversed()) {
        const room = await this.describe(id);
        // Where the homeserver encrypts every new room, another of the bot's own would be no better.
        if (room?.partner === user && (!room.isEncrypted || (await this.#isMine(id)))) return id;
      }
      const creation = { preset: "private_chat", is_direct: true, invite: [user] };
      const { room_id } = await this.#api.call<{ room_id: string }>("POST", "/v3/createRoom", creation);
      await this.#mark(direct, user, room_id);
      return room_id;
    });
  }

  markDirect(user: string, room: string): Promise<void> {
    return this.#inTurn(async () => this.#mark(await this.#directRooms(), user, room));
  }

  async #mark(direct: DirectRooms, user: string, room: string): Promise<void> {
    const rooms = [...new Set([...(direct[user] ?? []), room])];
    await this.#api.call("PUT", urlPath`/v3/user/${this.me}/account_data/m.direct`, { ...direct, [user]: rooms });
    this.forget(room);
  }

  async #directRooms(): Promise<DirectRooms> {
    const stored = await this.#api.find<object>(urlPath`/v3/user/${this.me}/account_data/m.direct`);
    return Object.fromEntries(Object.entries(stored ?? {}).filter(([, rooms]) => Array.isArray(rooms)));
  }

  async #isMine(id: string): Promise<boolean> {
    const state = await this.#api.find<Page["chunk"]>(urlPath`/v3/rooms/${id}/state`);
    return state?.find(({ type }) => type === "m.room.create")?.sender === this.me;
  }

  /** Piece by piece, as the whole state of a large room runs to many megabytes. */
  async #describe(id: string): Promise<Room | undefined> {
    const state = (type: string): Promise<unknown> => this.#api.find(urlPath`/v3/rooms/${id}/state/${type}/`);
    const [own, title, encryption, rules, history] = await Promise.all([
      this.#api.find(urlPath`/v3/rooms/${id}/state/m.room.member/${this.me}`),
      state("m.room.name"),
      state("m.room.encryption"),
      state("m.room.join_rules"),
      state("m.room.history_visibility"),
    ]);
    if (textOf(own, "membership") !== "join") return undefined;
    const name = asLabel(textOf(title, "name"));
    const mayBeDirect =
      fieldOf(rules, "join_rule") === "invite" &&
      fieldOf(history, "history_visibility") !== "world_readable" &&
      !isListed(this.#account, id) &&
      (!name || Object.values(await this.#directRooms()).some((rooms) => rooms.includes(id)));
    return {
      name,
      isEncrypted: encryption !== undefined,
      partner: mayBeDirect ? await this.#partnerIn(id) : undefined,
    };
  }

  /** A third who is only invited counts too: they may read what is said meanwhile. */
  async #partnerIn(id: string): Promise<string | undefined> {
    const members = await this.#api.find<Page>(urlPath`/v3/rooms/${id}/members?not_membership=leave`);
    const others = (members?.chunk ?? []).filter(
      ({ state_key, content }) => state_key !== this.me && ["join", "invite"].includes(textOf(content, "membership")),
    );
    return others.length === 1 ? others[0]?.state_key : undefined;
  }
}
