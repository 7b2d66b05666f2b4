// Feishu's long connection and message API, at their real host names on the pretend internet. The connection's frames are
// protocol buffers, as Feishu's own SDK (@larksuiteoapi/node-sdk) reads and writes them.
import { randomUUID } from "node:crypto";
import { json } from "node:stream/consumers";
import { WebSocketServer } from "ws";
import { startInternet } from "./internet.ts";

const SOCKETS = "msg-frontier.feishu.cn";
const FIELD = { sequence: 1, log: 2, service: 3, method: 4, header: 5, payload: 8 };
const METHOD = { control: 0, data: 1 };
const CLIENT = { PingInterval: 120, ReconnectCount: -1, ReconnectInterval: 1, ReconnectNonce: 0 };
const BOT = { open_id: "ou_bot", app_name: "Test bot", activate_status: 2 };

const varint = (number) => (number < 128 ? [number] : [(number % 128) + 128, ...varint(Math.floor(number / 128))]);

function field(number, value) {
  if (typeof value === "number") return Buffer.from([number * 8, ...varint(value)]);
  return Buffer.concat([Buffer.from([number * 8 + 2, ...varint(Buffer.byteLength(value))]), Buffer.from(value)]);
}

function frame(method, headers, payload) {
  const pairs = Object.entries(headers).map(([key, value]) => Buffer.concat([field(1, key), field(2, value)]));
  return Buffer.concat([
    ...[field(FIELD.sequence, 0), field(FIELD.log, 0), field(FIELD.service, 1), field(FIELD.method, method)],
    ...pairs.map((pair) => field(FIELD.header, pair)),
    field(FIELD.payload, JSON.stringify(payload)),
  ]);
}

/** Each field as `[number, value]`. */
function* fieldsOf(bytes) {
  let at = 0;
  const next = () => (bytes[at] < 128 ? bytes[at++] : bytes[at++] - 128 + 128 * next());
  while (at < bytes.length) {
    const [tag, number] = [next(), next()];
    const isBytes = tag % 8 === 2;
    yield [tag >> 3, isBytes ? bytes.subarray(at, at + number) : number];
    if (isBytes) at += number;
  }
}

function readFrame(bytes) {
  const fields = [...fieldsOf(bytes)];
  const pairs = fields.filter(([number]) => number === FIELD.header).map(([, pair]) => [...fieldsOf(pair)]);
  const headers = Object.fromEntries(pairs.map((pair) => pair.map(([, text]) => String(text))));
  return { headers, payload: JSON.parse(String(new Map(fields).get(FIELD.payload) ?? "") || "null") };
}

/** The words of a text, a post or a card. */
function wordsOf(content) {
  if (typeof content !== "object" || content === null) return [];
  return Object.entries(content).flatMap(([key, value]) =>
    ["text", "content"].includes(key) && typeof value === "string" ? value : wordsOf(value),
  );
}

/**
 * `config` is its `channels.feishu`, and `env` leads a gateway here. `sent` lists `{ chat, plain, type }` for each of the
 * bot's messages, where `chat` is a person's open id or a group's id. `acknowledged` lists the events answered with 200.
 */
export async function startFeishu({ appId = "cli_0123456789abcdef", appSecret = "the-feishu-app-secret" } = {}) {
  const token = `t-${randomUUID()}`;
  const [sent, acknowledged] = [[], []];
  const [chatOfMessage, people, sockets] = [new Map(), new Map(), new Set()];

  function post(chat, { msg_type: type, content }) {
    if (!chat) return { status: 400, code: 230001, msg: "invalid receive_id" };
    const id = `om_${randomUUID()}`;
    sent.push({ id, chat: people.get(chat) ?? chat, type, plain: wordsOf(JSON.parse(content)).join("\n") });
    return { data: { message_id: id, chat_id: chat, msg_type: type } };
  }

  const OPEN = {
    "POST /open-apis/auth/v3/tenant_access_token/internal": (body) =>
      body.app_id === appId && body.app_secret === appSecret
        ? { tenant_access_token: token, expire: 7200 }
        : { code: 10014, msg: "app secret invalid" },
    "POST /callback/ws/endpoint": (body) =>
      body.AppID === appId && body.AppSecret === appSecret
        ? { data: { URL: `wss://${SOCKETS}/ws/v2?ticket=${token}&device_id=1&service_id=1`, ClientConfig: CLIENT } }
        : { code: 514, msg: "auth failed", data: {} },
  };
  const SIGNED_IN = {
    "GET /open-apis/bot/v3/info": () => ({ bot: BOT }),
    "GET /open-apis/contact/v3/users/:id": (_, id) => ({ data: { user: { open_id: id, name: id.slice(3) } } }),
    "GET /open-apis/im/v1/chats/:id": () => ({ data: { name: "A group", chat_mode: "group" } }),
    "POST /open-apis/im/v1/messages": (body) => post(body.receive_id, body),
    "POST /open-apis/im/v1/messages/:id/reply": (body, id) => post(chatOfMessage.get(id), body),
    "POST /open-apis/im/v1/messages/:id/reactions": () => ({ data: { reaction_id: "reaction" } }),
    "DELETE /open-apis/im/v1/messages/:id/reactions/reaction": () => ({ data: {} }),
  };

  async function api(request, response) {
    const { pathname } = new URL(request.url, "https://open.feishu.cn");
    const [id] = /\bo[muc]_[\w-]+/.exec(pathname) ?? [];
    const name = `${request.method} ${pathname.replace(id, ":id")}`;
    const stranger = () => ({ status: 400, code: 99991663, msg: "Invalid access token for authorization" });
    const guarded =
      SIGNED_IN[name] && (request.headers.authorization === `Bearer ${token}` ? SIGNED_IN[name] : stranger);
    const handle = OPEN[name] ?? guarded ?? (() => ({ status: 404, code: 404, msg: "page not found" }));
    const { status = 200, ...answer } = handle(await json(request).catch(() => ({})), id);
    response
      .writeHead(status, { "content-type": "application/json" })
      .end(JSON.stringify({ code: 0, msg: "ok", ...answer }));
  }

  const internet = await startInternet({ "open.feishu.cn": api, [SOCKETS]: api });
  const upgrader = new WebSocketServer({ noServer: true });
  internet.server.on("upgrade", (request, socket, head) => {
    if (!request.url.includes(token)) return socket.end("HTTP/1.1 401 Unauthorized\r\n\r\n");
    upgrader.handleUpgrade(request, socket, head, (client) => {
      sockets.add(client);
      client.on("close", () => sockets.delete(client)).on("error", () => {});
      client.on("message", (bytes) => {
        const { headers, payload } = readFrame(bytes);
        if (headers.type === "ping") client.send(frame(METHOD.control, { type: "pong" }, CLIENT));
        else if (payload?.code === 200) acknowledged.push(headers.message_id);
      });
    });
  });

  return {
    config: { appId, appSecret },
    env: internet.env,
    requests: internet.requests,
    sent,
    acknowledged,
    connections: () => sockets.size,
    /** `from` is an open id, which begins with `ou_`, and `group` a chat id, which begins with `oc_`. */
    say({ from = "ou_ann", text, group = undefined, mentions = true, id = `om_${randomUUID()}` }) {
      const chat = group ?? `oc_with_${from}`;
      const isMention = group && mentions;
      if (!group) people.set(chat, from);
      chatOfMessage.set(id, chat);
      const message = {
        message_id: id,
        chat_id: chat,
        chat_type: group ? "group" : "p2p",
        message_type: "text",
        create_time: String(Date.now()),
        content: JSON.stringify({ text: isMention ? `@_user_1 ${text}` : text }),
        ...(isMention && { mentions: [{ key: "@_user_1", id: { open_id: BOT.open_id }, name: BOT.app_name }] }),
      };
      const event = {
        schema: "2.0",
        header: { event_id: `event-${id}`, event_type: "im.message.receive_v1", app_id: appId, tenant_key: "tenant" },
        event: { sender: { sender_id: { open_id: from }, sender_type: "user" }, message },
      };
      const [socket] = sockets;
      socket?.send(frame(METHOD.data, { type: "event", message_id: id, sum: "1", seq: "0", trace_id: id }, event));
    },
    close: internet.close,
  };
}
