// A local homeserver, written from the Matrix client-server specification. It imports nothing from vitest.
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { Answer, readHtml, serveRoutes } from "./chat-server.ts";

export const BOT = "@claw:harbour.test";
const MAX_EVENT_BYTES = 65_536;
/** A server may give fewer than were asked for. */
const PAGE_SIZE = 3;
const C = "/_matrix/client";
const refusal = (status, errcode, more = {}, headers = {}) =>
  new Answer(status, { errcode, error: "Refused", ...more }, headers);
const found = (value) => value ?? refusal(404, "M_NOT_FOUND");

/** Of a message's content, as a client shows it. With no `m.mentions`, clients look for names in the words. */
export function readContent({ body, formatted_body, "m.mentions": mentions }) {
  const pings = mentions ? (mentions.user_ids ?? []) : (body.match(/@\S+/g) ?? []);
  return { text: body, pings, ...(formatted_body ? readHtml(formatted_body) : { plain: body, tags: [] }) };
}

/** People are `@name:server`. `say` makes the direct chat or group that it needs, and invites the bot to a direct one. */
export async function startMatrix({ isOld = false, encryptsAll = false } = {}) {
  const [token, password] = [`syt_${randomUUID()}`, randomUUID()];
  /** Every event, in order. A cursor is a place in it. */
  const log = [];
  const [devices, transactions, media, directChats] = [new Map([["FIRST", token]]), new Map(), new Map(), new Map()];
  const changes = new EventEmitter();
  /** Synapse repeats its answer to the same poll for two minutes, which is longer than a test. */
  const answeredPolls = new Map();
  let [polls, directRooms] = [0, undefined];

  const inRoom = (room) => log.filter(({ room_id }) => room_id === room);
  const stateOf = (room, type, key = "") =>
    inRoom(room).findLast((event) => event.type === type && event.state_key === key);
  const membership = (room, user) => stateOf(room, "m.room.member", user)?.content.membership;
  const entryOf = (id) => service.sent.find(({ messageId }) => messageId === id);
  const relatedTo = (id, type) =>
    log.filter(({ content }) => content["m.relates_to"]?.event_id === id && content["m.relates_to"].rel_type === type);

  function emit(room_id, sender, type, content, more = {}) {
    const event = {
      room_id,
      sender,
      type,
      content,
      event_id: `$${randomUUID()}`,
      origin_server_ts: Date.now(),
      ...more,
    };
    log.push(event);
    changes.emit("change");
    return event;
  }

  function setMember(room, user, state, { by = user, ...more } = {}) {
    const unsigned = { prev_content: stateOf(room, "m.room.member", user)?.content };
    const content = { membership: state, displayname: /\w+/.exec(user)[0].toUpperCase(), ...more };
    emit(room, by, "m.room.member", content, { state_key: user, unsigned });
  }

  function addRoom(
    creator,
    {
      id = `!${randomUUID()}:harbour.test`,
      name,
      isEncrypted = encryptsAll,
      join_rule = "invite",
      invite = [],
      is_direct,
    },
  ) {
    const set = (type, content) => emit(id, creator, type, content, { state_key: "" });
    set("m.room.create", {});
    setMember(id, creator, "join");
    set("m.room.join_rules", { join_rule });
    if (name) set("m.room.name", { name });
    if (isEncrypted) set("m.room.encryption", { algorithm: "m.megolm.v1.aes-sha2" });
    for (const user of invite) setMember(id, user, "invite", { by: creator, is_direct });
    return id;
  }

  function changesSince(since, limit) {
    const rooms = { join: {}, invite: {} };
    for (const room of new Set(log.slice(since).map(({ room_id }) => room_id))) {
      const own = stateOf(room, "m.room.member", BOT);
      const isFresh = log.indexOf(own) >= since;
      if (own?.content.membership === "invite" && isFresh) rooms.invite[room] = { invite_state: { events: [own] } };
      if (own?.content.membership !== "join") continue;
      // A room that was just joined comes with its recent past.
      const isJoining = inRoom(room).some(
        (event) =>
          event.state_key === BOT && log.indexOf(event) >= since && event.unsigned.prev_content?.membership !== "join",
      );
      const all = inRoom(room).filter((event) => isJoining || log.indexOf(event) >= since);
      const events = all.slice(-Math.min(limit, service.timelineLimit));
      const state = { events: all.slice(0, -events.length).filter(({ state_key }) => state_key !== undefined) };
      rooms.join[room] = {
        state,
        timeline: { events, limited: events.length < all.length, prev_batch: String(log.indexOf(events[0])) },
      };
    }
    return { next_batch: String(log.length), rooms };
  }

  function record({ room_id, event_id, type, content }) {
    const {
      rel_type,
      event_id: target,
      key,
      is_falling_back,
      "m.in_reply_to": answered,
    } = content["m.relates_to"] ?? {};
    if (type === "m.reaction") return entryOf(target)?.reactions.push(key);
    if (rel_type === "m.replace") return Object.assign(entryOf(target), readContent(content["m.new_content"]));
    const file = content.url && { name: content.body, bytes: media.get(content.url).bytes };
    const place = { chat: room_id, thread: target, replyTo: is_falling_back ? undefined : answered?.event_id };
    service.sent.push({ ...place, ...readContent(content), content, messageId: event_id, file, reactions: [] });
  }

  function store(file) {
    const url = `mxc://harbour.test/${randomUUID()}`;
    media.set(url, file);
    return url;
  }

  const download = ({ host, id }) =>
    media.has(`mxc://${host}/${id}`) ? new Answer(200, media.get(`mxc://${host}/${id}`).bytes) : found();
  const routes = {
    [`POST ${C}/v3/login`]({ json }) {
      if (json.password !== password || ![BOT, "claw"].includes(json.identifier.user))
        throw refusal(403, "M_FORBIDDEN");
      devices.set(json.device_id, `syt_${randomUUID()}`);
      return { user_id: BOT, access_token: devices.get(json.device_id), device_id: json.device_id };
    },
    [`POST ${C}/v3/logout`]: ({ device }) => void devices.delete(device),
    [`GET ${C}/v3/account/whoami`]: () => ({ user_id: BOT }),
    async [`GET ${C}/v3/sync`]({ query: { since, timeout, filter }, response, device }) {
      const key = [device, since, timeout, filter].join(" ");
      if (answeredPolls.has(key)) return answeredPolls.get(key);
      if (Number(timeout) && Number(since) === log.length) {
        polls++;
        await Promise.race([once(changes, "change"), once(response, "close")]).finally(() => polls--);
      }
      const answer = changesSince(Number(since ?? 0), JSON.parse(filter).room.timeline.limit);
      if (answer.next_batch !== since) answeredPolls.set(key, answer);
      return answer;
    },
    [`GET ${C}/v3/rooms/{room}/messages`]({ room, query: { from, to, dir, limit = 10 } }) {
      if (dir !== "b") throw refusal(400, "M_INVALID_PARAM");
      const chunk = log
        .slice(Number(to), Number(from))
        .filter(({ room_id }) => room_id === room)
        .slice(-Math.min(Number(limit), service.pageSize))
        .reverse();
      return { start: from, chunk, end: chunk.length > 0 ? String(log.indexOf(chunk.at(-1))) : undefined };
    },
    [`GET ${C}/v3/rooms/{room}/state`]: ({ room }) =>
      inRoom(room).filter((event) => event === stateOf(room, event.type, event.state_key)),
    [`GET ${C}/v3/rooms/{room}/state/{type}/`]: ({ room, type }) => found(stateOf(room, type)?.content),
    [`GET ${C}/v3/rooms/{room}/state/{type}/{key}`]: ({ room, type, key }) => found(stateOf(room, type, key)?.content),
    [`GET ${C}/v3/rooms/{room}/members`]: ({ room }) => ({
      chunk: inRoom(room).filter((event) => event === stateOf(room, "m.room.member", event.state_key)),
    }),
    [`GET ${C}/v3/rooms/{room}/event/{id}`]: ({ room, id }) =>
      found(inRoom(room).find(({ event_id }) => event_id === id)),
    [`GET ${C}/v1/rooms/{room}/relations/{id}/m.annotation/m.reaction`]({ id, query: { from = 0 } }) {
      const [all, end] = [relatedTo(id, "m.annotation").reverse(), Number(from) + PAGE_SIZE];
      return { chunk: all.slice(Number(from), end), next_batch: end < all.length ? String(end) : undefined };
    },
    [`PUT ${C}/v3/rooms/{room}/send/{type}/{key}`]({ room, type, json, bytes, line }) {
      // The server adds ids, hashes and signatures.
      if (bytes.length + 1000 > MAX_EVENT_BYTES) throw refusal(413, "M_TOO_LARGE");
      const { event_id: target, key } = json["m.relates_to"] ?? {};
      if (type === "m.reaction" && entryOf(target)?.reactions.includes(key))
        throw refusal(400, "M_DUPLICATE_ANNOTATION");
      if (!transactions.has(line)) record(transactions.set(line, emit(room, BOT, type, json)).get(line));
      return { event_id: transactions.get(line).event_id };
    },
    [`PUT ${C}/v3/rooms/{room}/redact/{id}/{key}`]({ room, id }) {
      const event = log.find(({ event_id }) => event_id === id);
      const { event_id: target, key } = event.content["m.relates_to"] ?? {};
      if (event.type === "m.reaction")
        entryOf(target).reactions = entryOf(target).reactions.filter((each) => each !== key);
      else entryOf(id).isDeleted = true;
      event.content = {};
      return { event_id: emit(room, BOT, "m.room.redaction", { redacts: id }).event_id };
    },
    [`PUT ${C}/v3/rooms/{room}/typing/{user}`]: ({ json }) => void service.typing.push(json.typing),
    [`POST ${C}/v3/rooms/{room}/join`]({ room }) {
      if (!membership(room, BOT)) throw refusal(403, "M_FORBIDDEN");
      // A second join makes no event.
      if (membership(room, BOT) !== "join") setMember(room, BOT, "join");
    },
    [`POST ${C}/v3/createRoom`]: ({ json }) => ({ room_id: addRoom(BOT, json) }),
    [`GET ${C}/v3/directory/room/{alias}`]: ({ alias }) =>
      found(service.aliases[alias] && { room_id: service.aliases[alias] }),
    [`GET ${C}/v3/user/{user}/account_data/m.direct`]: () => found(directRooms),
    [`PUT ${C}/v3/user/{user}/account_data/m.direct`]({ json }) {
      directRooms = json;
    },
    "POST /_matrix/media/v3/upload": ({ bytes }) => ({ content_uri: store({ bytes }) }),
    [`GET ${isOld ? "/_matrix/media/v3" : `${C}/v1/media`}/download/{host}/{id}`]: download,
  };

  function before(asked) {
    const { line, headers } = asked;
    if (!line.includes(" /_matrix/")) throw new Answer(404, "<h1>Not found</h1>");
    asked.device = [...devices].find(([, each]) => headers.authorization === `Bearer ${each}`)?.[0];
    if (!asked.device && !line.endsWith("/login")) throw refusal(401, "M_UNKNOWN_TOKEN");
    const [, room] = /\/rooms\/([^/]+)\/(?!join)/.exec(line) ?? [];
    if (room && membership(decodeURIComponent(room), BOT) !== "join") throw refusal(403, "M_FORBIDDEN");
  }

  const { server, origin, requests, failures, close } = await serveRoutes(routes, {
    before,
    otherwise: refusal(404, "M_UNRECOGNIZED"),
  });
  const service = {
    ...{ server, password, devices, requests, close, addRoom, setMember, emit, membership, stateOf },
    ...{ config: { homeserver: origin, accessToken: token }, sent: [], typing: [], aliases: {}, timelineLimit: 50 },
    pageSize: PAGE_SIZE,
    connections: () => polls,
    /** Gives the event. `content` is laid over its own. */
    say({ from, text, group, mention, file, content, ...more }) {
      if (!group && !directChats.has(from)) directChats.set(from, addRoom(from, { invite: [BOT], is_direct: true }));
      if (group && inRoom(group).length === 0) setMember(addRoom(from, { id: group, name: "Harbour" }), BOT, "join");
      const room = group ?? directChats.get(from);
      if (membership(room, from) !== "join") setMember(room, from, "join");
      const pill = {
        body: `CLAW: ${text}`,
        formatted_body: `<a href="https://matrix.to/#/${BOT}">CLAW</a>: ${text}`,
        "m.mentions": { user_ids: [BOT] },
      };
      const attached = file && {
        msgtype: "m.file",
        filename: file.name,
        url: store(file),
        info: { mimetype: file.mimeType },
      };
      return emit(
        room,
        from,
        "m.room.message",
        { msgtype: "m.text", body: text, ...(mention && pill), ...attached, ...content },
        more,
      );
    },
    failNext({ status, retryAfterMs, path = /\/send\//, isLate = false, isProxys = false }) {
      if (isProxys) return failures.push({ path, answer: new Answer(status, "<h1>No</h1>") });
      const headers = status === 429 ? { "retry-after": String(Math.ceil(retryAfterMs / 1000)) } : {};
      const answer =
        status === 429
          ? refusal(429, "M_LIMIT_EXCEEDED", { retry_after_ms: retryAfterMs }, headers)
          : refusal(status, "M_UNKNOWN");
      failures.push({ path, answer, isLate });
    },
  };
  return service;
}
