// Takes the place of the `baileys` package, which the suite cannot download. It has what the channel imports, and keeps
// the library's order: decrypt, acknowledge, tell. The same tests run on the real one: see test/on-demand/.
import { randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";

const ME = { id: "15550000001:7@s.whatsapp.net", lid: "915550000001:7@lid" };

export const DisconnectReason = { loggedOut: 401, timedOut: 408, restartRequired: 515 };
export const BufferJSON = {
  replacer: (_, value) => (value?.type === "Buffer" ? { base64: Buffer.from(value.data).toString("base64") } : value),
  reviver: (_, value) => (value?.base64 === undefined ? value : Buffer.from(value.base64, "base64")),
};
export const proto = { Message: { decode: (bytes) => JSON.parse(String(bytes), BufferJSON.reviver) } };
export const unpadRandomMax16 = (bytes) => bytes;
export const initAuthCreds = () => ({ advSecretKey: randomBytes(32).toString("base64") });
export const normalizeMessageContent = (message) => message?.ephemeralMessage?.message ?? message;
export const fetchLatestWaWebVersion = async () => ({ version: [2, 3000, 1] });

const boom = (statusCode) => Object.assign(new Error(`Ended with ${statusCode}`), { output: { statusCode } });

export async function downloadContentFromMessage({ directPath }) {
  const response = await fetch(`https://mmg.whatsapp.net${directPath}`);
  if (!response.ok) throw boom(response.status);
  return response.body;
}

export function decodeMessageNode({ attrs }, _id, lid) {
  const { id, from, recipient, participant, sender_pn, participant_pn, notify } = attrs;
  const fromMe = (participant ?? from) === lid.replace(/:\d+/, "");
  const key = {
    id,
    fromMe,
    participant,
    remoteJid: recipient && !recipient.endsWith("@bot") ? recipient : from,
    remoteJidAlt: sender_pn,
    participantAlt: participant_pn,
  };
  return { fullMessage: { key, pushName: notify } };
}

export const DEFAULT_CONNECTION_CONFIG = {
  makeSignalRepository: ({ keys }) => ({
    lidMapping: { getPNForLID: async () => null, getLIDForPN: async () => null },
    async decryptMessage({ jid, ciphertext }) {
      const session = { privKey: randomBytes(32) };
      console.info("Closing session:", session);
      await keys.set({ session: { [jid]: session } });
      return ciphertext;
    },
    decryptGroupMessage: async ({ msg }) => msg,
  }),
};

function messageOf({ text, edit, delete: deleted, react, ...file }, { quoted, ephemeralExpiration }) {
  const contextInfo = { stanzaId: quoted?.key.id, expiration: ephemeralExpiration };
  const body = { extendedTextMessage: { text, contextInfo } };
  if (react) return { message: { reactionMessage: react } };
  if (edit || deleted) return { message: { protocolMessage: { key: edit ?? deleted, editedMessage: edit && body } } };
  const type = ["document", "image", "audio", "video"].find((each) => file[each]);
  return type
    ? { message: { [`${type}Message`]: { ...file, [type]: undefined } }, bytes: file[type] }
    : { message: body };
}

export function makeWASocket({ auth: { creds, keys }, makeSignalRepository }) {
  const [ev, ws, socket] = [new EventEmitter(), new EventEmitter(), new WebSocket("wss://web.whatsapp.com/ws/chat")];
  const signalRepository = makeSignalRepository({ creds, keys: { ...keys, transaction: (work) => work() } });
  let isEnded = false;
  const waitForMessage = (tag) =>
    new Promise((resolve, reject) => {
      if (isEnded) return reject(boom(428));
      const fail = () => reject(boom(428));
      ws.setMaxListeners(0)
        .once("close", fail)
        .once(`TAG:${tag}`, (value) => ws.off("close", fail) && resolve(value));
    });
  const call = (method, argument, tag = crypto.randomUUID()) => {
    if (!isEnded) socket.send(JSON.stringify({ tag, method, argument }, BufferJSON.replacer));
    return waitForMessage(tag);
  };
  async function end(error) {
    if (isEnded) return;
    isEnded = true;
    socket.close();
    ws.emit("close");
    ev.emit("connection.update", { connection: "close", lastDisconnect: { error } });
  }

  async function handle(stanza) {
    const [{ content }] = stanza.content;
    const { from, participant, id } = stanza.attrs;
    const request = { jid: from, ciphertext: content, group: from, msg: content };
    const plain = await signalRepository[participant ? "decryptGroupMessage" : "decryptMessage"](request).catch(
      () => {},
    );
    // What it cannot decrypt, it answers for too.
    await call("receipt", id);
    const message = {
      ...decodeMessageNode(stanza, ME.id, ME.lid).fullMessage,
      message: plain && proto.Message.decode(plain),
    };
    ev.emit("messages.upsert", { messages: [message] });
  }
  let last = Promise.resolve();
  ws.on("CB:message", (stanza) => (last = last.then(() => handle(stanza)).catch(() => {})));

  socket.onclose = () => end(boom(428));
  socket.onopen = async () => {
    const isIn = await call(creds.me ? "login" : "register").catch(() => {});
    if (!isEnded) ev.emit("connection.update", isIn ? { connection: "open" } : { qr: `2@ref,${creds.advSecretKey}` });
  };
  socket.onmessage = ({ data }) => {
    const { tag, result, stanza, scanned, end: code } = JSON.parse(data, BufferJSON.reviver);
    if (tag) ws.emit(`TAG:${tag}`, result);
    if (stanza) ws.emit("CB:message", stanza);
    if (code) end(boom(code));
    if (!scanned?.endsWith(creds.advSecretKey)) return;
    ev.emit("creds.update", Object.assign(creds, { me: ME }));
    ev.emit("connection.update", { isNewLogin: true });
    end(boom(515));
  };

  return {
    ...{ ev, ws, end, signalRepository, waitForMessage, user: creds.me },
    onWhatsApp: async (id) =>
      (await call("exists", id.slice(1))) ? [{ exists: true, jid: `${id.slice(1)}@s.whatsapp.net` }] : [],
    readMessages: ([{ id }]) => call("read", id),
    sendPresenceUpdate: (_, to) => call("typing", to),
    logout: () => call("logout").then(() => end(boom(401))),
    async sendMessage(to, content, options) {
      const [id, made] = [options.messageId, messageOf(content, options)];
      const acknowledge = (error) => ws.emit(`TAG:${id}`, { attrs: { error } });
      call("message", { id, to, ...made }).then(acknowledge, () => {});
      return { key: { id, remoteJid: to, fromMe: true }, message: made.message };
    },
  };
}
