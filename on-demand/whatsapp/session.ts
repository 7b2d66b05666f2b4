// One account's link to a phone: its identity and Signal keys, in the extension's private storage.
import {
  type AuthenticationCreds,
  type AuthenticationState,
  BufferJSON,
  initAuthCreds,
  proto,
  type SignalDataSet,
  type SignalDataTypeMap,
} from "baileys";
import type { KeyValueStore } from "claw/sdk";

/** Well within what one update may hold, in keys and in bytes. */
const KEYS_AT_ONCE = 200;

const pack = (value: unknown): string | undefined => (value ? JSON.stringify(value, BufferJSON.replacer) : undefined);
const unpack = <Value>(text: string | undefined): Value | undefined => text && JSON.parse(text, BufferJSON.reviver);

export class Session {
  readonly #storage: KeyValueStore;
  readonly #prefix: string;
  #isErased = false;

  constructor(storage: KeyValueStore, account: string) {
    this.#storage = storage;
    this.#prefix = `${encodeURIComponent(account)}/`;
  }

  /** Undefined until a phone has linked it. */
  async savedCreds(): Promise<AuthenticationCreds | undefined> {
    return unpack(await this.#storage.get<string>(`${this.#prefix}creds`));
  }

  async load(): Promise<AuthenticationState> {
    const creds = (await this.savedCreds()) ?? initAuthCreds();
    return { creds, keys: { get: (type, ids) => this.#keys(type, ids), set: (data) => this.#setKeys(data) } };
  }

  async saveCreds(creds: AuthenticationCreds): Promise<void> {
    if (creds.me) await this.#write([["creds", creds]]);
  }

  /** The identity goes last, so that a new one never meets an old one's keys. */
  async erase(): Promise<void> {
    this.#isErased = true;
    for (let isDone = false; !isDone; ) {
      const { entries } = await this.#storage.list({ prefix: `${this.#prefix}key/` });
      isDone = entries.length === 0;
      if (!isDone) await this.#storage.update(Object.fromEntries(entries.map(({ key }) => [key, undefined])));
    }
    await this.#storage.delete(`${this.#prefix}creds`);
  }

  async #keys<Type extends keyof SignalDataTypeMap>(
    type: Type,
    ids: string[],
  ): Promise<Record<string, SignalDataTypeMap[Type]>> {
    const read = async (id: string): Promise<[string, unknown]> => {
      const value = unpack<object>(await this.#storage.get<string>(`${this.#prefix}key/${type}/${id}`));
      return [id, value && type === "app-state-sync-key" ? proto.Message.AppStateSyncKeyData.fromObject(value) : value];
    };
    return Object.fromEntries(await Promise.all(ids.map(read))) as Record<string, SignalDataTypeMap[Type]>;
  }

  #setKeys(data: SignalDataSet): Promise<void> {
    return this.#write(
      Object.entries(data).flatMap(([type, values]) =>
        Object.entries(values).map(([id, value]): [string, unknown] => [`key/${type}/${id}`, value]),
      ),
    );
  }

  async #write(entries: [name: string, value: unknown][]): Promise<void> {
    for (let at = 0; at < entries.length && !this.#isErased; at += KEYS_AT_ONCE) {
      const changes = entries.slice(at, at + KEYS_AT_ONCE).map(([name, value]) => [this.#prefix + name, pack(value)]);
      await this.#storage.update(Object.fromEntries(changes));
    }
  }
}
