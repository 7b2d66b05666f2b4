// DingTalk's Stream mode and robot API, at their real host names on the pretend internet.
// The stream follows docs/learn/stream/protocol.md of open-dingtalk/developerpedia.
import { randomUUID } from "node:crypto";
import { json } from "node:stream/consumers";
import { WebSocketServer } from "ws";
import { startInternet } from "./internet.ts";

const MESSAGES = "/v1.0/im/bot/messages/get";
const STREAM = "wss-open-connection.dingtalk.com";

/**
 * `config` is its `channels.dingtalk`, and `env` leads a gateway here. `sent` lists `{ chat, plain, via }` for each
 * message of the robot, where `chat` is a staff id or a group's id. A card is listed once its stream is finished.
 */
export async function startDingTalk({ clientId = "ding-test-app", clientSecret = "the-dingtalk-app-secret" } = {}) {
  const accessToken = randomUUID();
  const [sent, acknowledged] = [[], []];
  const [tickets, sessions, cards, sockets] = [new Map(), new Map(), new Map(), new Set()];
  const refusal = (status, code) => ({ status, code, message: code });

  function post(chats, via, content) {
    for (const chat of chats) sent.push({ chat, via, plain: content.text ?? content.content });
    return { processQueryKey: randomUUID() };
  }

  const deliverCard = ({ outTrackId, openSpaceId }) => {
    cards.set(outTrackId, openSpaceId.replace(/^dtv1\.card\/\/IM_\w+\./, ""));
    return { success: true, result: [{ success: true }] };
  };
  const OPEN = {
    "POST /v1.0/gateway/connections/open": (body) => {
      if (body.clientId !== clientId || body.clientSecret !== clientSecret) return refusal(401, "authFailed");
      const ticket = randomUUID();
      tickets.set(ticket, body.subscriptions);
      return { endpoint: `wss://${STREAM}:443/connect`, ticket };
    },
    "POST /v1.0/oauth2/accessToken": ({ appKey, appSecret }) =>
      appKey === clientId && appSecret === clientSecret
        ? { accessToken, expireIn: 7200 }
        : refusal(400, "invalidClientIdOrSecret"),
    "POST /robot/sendBySession": (body, query) => {
      const chat = sessions.get(query.get("session"));
      if (!chat) return { errcode: 300001, errmsg: "session does not exist" };
      post([chat], "session", body[body.msgtype]);
      return { errcode: 0, errmsg: "ok" };
    },
  };
  const SIGNED_IN = {
    "POST /v1.0/robot/oToMessages/batchSend": (body) => post(body.userIds, "direct", JSON.parse(body.msgParam)),
    "POST /v1.0/robot/groupMessages/send": (body) =>
      post([body.openConversationId], "group", JSON.parse(body.msgParam)),
    "POST /v1.0/robot/emotion/reply": () => ({ success: true }),
    "POST /v1.0/robot/emotion/recall": () => ({ success: true }),
    "POST /v1.0/card/instances": ({ outTrackId }) => ({ success: true, result: outTrackId }),
    "PUT /v1.0/card/instances": () => ({ success: true, result: true }),
    "POST /v1.0/card/instances/deliver": deliverCard,
    "POST /v1.0/card/instances/createAndDeliver": deliverCard,
    "PUT /v1.0/card/streaming": (body) => {
      if (!cards.has(body.outTrackId)) return refusal(400, "param.stream.outTrackId");
      if (body.isFinalize) post([cards.get(body.outTrackId)], "card", body);
      return { success: true, result: true };
    },
  };

  async function api(request, response) {
    const { pathname, searchParams } = new URL(request.url, "https://api.dingtalk.com");
    const name = `${request.method} ${pathname}`;
    const isSignedIn = request.headers["x-acs-dingtalk-access-token"] === accessToken;
    const guarded = SIGNED_IN[name] && (isSignedIn ? SIGNED_IN[name] : () => refusal(400, "InvalidAuthentication"));
    const handle = OPEN[name] ?? guarded ?? (() => refusal(404, "InvalidAction.NotFound"));
    const { status = 200, ...answer } = handle(await json(request).catch(() => ({})), searchParams);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(answer));
  }

  const internet = await startInternet({ "api.dingtalk.com": api, "oapi.dingtalk.com": api, [STREAM]: api });
  const upgrader = new WebSocketServer({ noServer: true });
  internet.server.on("upgrade", (request, socket, head) => {
    const ticket = new URL(request.url, `https://${STREAM}`).searchParams.get("ticket");
    const subscriptions = tickets.get(ticket);
    // A ticket opens one connection.
    if (!tickets.delete(ticket)) return socket.end("HTTP/1.1 401 Unauthorized\r\n\r\n");
    upgrader.handleUpgrade(request, socket, head, (client) => {
      if (subscriptions.some(({ topic }) => topic === MESSAGES)) sockets.add(client);
      client.on("message", (data) => acknowledged.push(JSON.parse(data).headers.messageId));
      client.on("close", () => sockets.delete(client)).on("error", () => {});
    });
  });

  return {
    config: { clientId, clientSecret },
    env: internet.env,
    requests: internet.requests,
    sent,
    acknowledged,
    connections: () => sockets.size,
    /** In a `group`, the robot is mentioned, or it would hear nothing. A message is pushed once, to one connection. */
    say({ from = "ann", text, group = undefined, id = `msg${randomUUID()}` }) {
      const session = randomUUID();
      sessions.set(session, group ?? from);
      const data = {
        msgId: id,
        msgtype: "text",
        text: { content: text },
        conversationId: group ?? `cid-with-${from}`,
        conversationType: group ? "2" : "1",
        ...(group && { conversationTitle: "A group", isInAtList: true, atUsers: [{ dingtalkId: "$:LWCP_v1:robot" }] }),
        senderId: `$:LWCP_v1:${from}`,
        senderStaffId: from,
        senderNick: from,
        chatbotUserId: "$:LWCP_v1:robot",
        robotCode: clientId,
        createAt: Date.now(),
        sessionWebhook: `https://oapi.dingtalk.com/robot/sendBySession?session=${session}`,
        sessionWebhookExpiredTime: Date.now() + 5_400_000,
      };
      const headers = { contentType: "application/json", messageId: id, time: String(Date.now()), topic: MESSAGES };
      const [socket] = sockets;
      socket?.send(JSON.stringify({ specVersion: "1.0", type: "CALLBACK", headers, data: JSON.stringify(data) }));
    },
    close: internet.close,
  };
}
