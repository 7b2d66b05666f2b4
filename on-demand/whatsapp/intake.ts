// Baileys acknowledges a message before it tells anybody of it, and holds its events back for up to 20 s. So a message
// is taken as it is decrypted, inside the transaction that uses up its key. Until claw has it on disk, WhatsApp will
// offer it again, and it can be decrypted again.
import {
  type AuthenticationCreds,
  type BinaryNode,
  DEFAULT_CONNECTION_CONFIG,
  decodeMessageNode,
  proto,
  type SignalKeyStoreWithTransaction,
  type SocketConfig,
  unpadRandomMax16,
  type WAMessage,
  type WASocket,
} from "baileys";

export class Intake {
  /** By each ciphertext in them, which is all that the repository is given. */
  readonly #stanzas = new WeakMap<Uint8Array, BinaryNode>();
  /** The ids of what the owner wrote to Meta AI, which the library files under the chat with oneself. */
  readonly #toBots = new Set<unknown>();
  readonly #take: (message: WAMessage) => Promise<void>;

  /** If `take` throws, the message is left as if it had not come. */
  constructor(take: (message: WAMessage) => Promise<void>) {
    this.#take = take;
  }

  async pass(message: WAMessage): Promise<void> {
    if (!this.#toBots.has(message.key.id)) await this.#take(message);
  }

  watch({ ws }: WASocket): void {
    ws.prependListener("CB:message", (stanza: BinaryNode) => {
      if (stanza.attrs.recipient?.endsWith("@bot")) this.#toBots.add(stanza.attrs.id);
      for (const { content } of Array.isArray(stanza.content) ? stanza.content : [])
        if (content instanceof Uint8Array) this.#stanzas.set(content, stanza);
    });
  }

  readonly makeSignalRepository: SocketConfig["makeSignalRepository"] = (auth, ...rest) => {
    const repository = DEFAULT_CONNECTION_CONFIG.makeSignalRepository(auth, ...rest);
    const { decryptMessage, decryptGroupMessage } = repository;
    const creds = auth.creds as AuthenticationCreds;
    // The library's own transaction joins this one. It has the lock that sending takes, or else a reply and the next
    // message would each write back a session without the other's step, and the chat could no longer be read.
    const taking = (ciphertext: Uint8Array, decrypt: () => Promise<Uint8Array>): Promise<Uint8Array> =>
      (auth.keys as SignalKeyStoreWithTransaction).transaction(async () => {
        const plaintext = await decrypt();
        const stanza = this.#stanzas.get(ciphertext);
        const { me } = creds;
        if (stanza && me) {
          const { fullMessage } = decodeMessageNode(stanza, me.id, me.lid ?? "");
          const content = proto.Message.decode(unpadRandomMax16(plaintext));
          await this.pass({ ...fullMessage, message: content.deviceSentMessage?.message ?? content });
        }
        return plaintext;
      }, creds.me?.id ?? "");
    return Object.assign(repository, {
      decryptMessage: (request) => taking(request.ciphertext, () => decryptMessage(request)),
      decryptGroupMessage: (request) => taking(request.msg, () => decryptGroupMessage(request)),
    } satisfies Partial<typeof repository>);
  };
}
