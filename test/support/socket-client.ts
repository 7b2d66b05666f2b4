// A client of the gateway protocol that shares no code with the product's own.
import { createHash, generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { expect } from "vitest";
import { WebSocket } from "ws";
import { onEnd } from "./lifetime.ts";

export function createDevice() {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const raw = publicKey.export({ format: "jwk" }).x;
  return { id: createHash("sha256").update(Buffer.from(raw, "base64url")).digest("hex"), publicKey: raw, privateKey };
}

/** Opens a socket and waits for the challenge. `session` is where its messages go, unless they name another. */
export async function openSocket(url, headers = {}, session = "main") {
  const socket = new WebSocket(url.replace("http", "ws"), { headers });
  const frames = [];
  const watchers = new Set<() => void>();
  const closed = new Promise((resolve) => socket.on("close", resolve));
  let isClosed = false;
  const wake = () => [...watchers].map((watch) => watch());
  let allowsFlow = false;
  socket.on("message", (data) => {
    const received = JSON.parse(String(data));
    const { event, payload } = received;
    if (allowsFlow && event === "approval.requested" && payload.kind === "flow") {
      client.send("approvals.resolve", { id: payload.id, decision: "allow-once" }).catch(() => {});
    } else if (frames.push(received)) wake();
  });
  socket.on("close", () => {
    isClosed = true;
    wake();
  });
  onEnd(() => socket.terminate());
  await once(socket, "open");
  socket.on("error", () => {});

  /** The first frame, past or future, that matches. */
  const frame = (matches) =>
    new Promise((resolve, reject) => {
      const watch = () => {
        const found = frames.find(matches);
        if (!found && !isClosed) return;
        watchers.delete(watch);
        if (found) resolve(found);
        else reject(new Error("The connection closed"));
      };
      watchers.add(watch);
      watch();
    });

  const client = {
    socket,
    session,
    frames,
    frame,
    closed,
    nonce: (await frame(({ event }) => event === "connect.challenge")).payload.nonce,
    events: (name) => frames.filter(({ event }) => event === name).map(({ payload }) => payload),
    /** For a test of another guard: from now on, answers the flow policy's questions with "once", and lists none. */
    allowFlow() {
      allowsFlow = true;
    },
    /** The first response, whole. */
    send(method, params = {}, id = randomUUID()) {
      socket.send(JSON.stringify({ type: "req", id, method, params }));
      return frame((each) => each.id === id);
    },
    async request(method, params = {}) {
      const response = await client.send(method, params);
      expect(response.error, `${method} failed`).toBeUndefined();
      return response.payload;
    },
    /** Sends a message and gives its run's id. */
    async post(message, sessionKey = session, extra = {}) {
      return (await client.request("chat.send", { sessionKey, message, idempotencyKey: randomUUID(), ...extra })).runId;
    },
    wait: (runId) => client.request("agent.wait", { runId, timeoutMs: 80_000 }),
    /** One whole turn: `{ status, text }`. */
    say: async (message, sessionKey = session, extra = {}) =>
      client.wait(await client.post(message, sessionKey, extra)),
    history: async (sessionKey = session) => (await client.request("chat.history", { sessionKey })).messages,
  };
  return client;
}

export function connectParams(nonce, options = {}) {
  const {
    token,
    auth = { token },
    device = createDevice(),
    protocol = 4,
    scopes = ["operator.admin"],
    role = "operator",
  } = options;
  const client = { id: "test", version: "1", platform: "Linux", mode: "test", ...options.client };
  const signedAt = options.signedAt ?? Date.now();
  const fields = [
    device?.id,
    client.id,
    client.mode,
    role,
    scopes.join(","),
    signedAt,
    auth.token ?? auth.deviceToken ?? "",
    nonce,
  ];
  const signed = (options.version === "v2" ? ["v2", ...fields] : ["v3", ...fields, "linux", ""]).join("|");
  const signature = device && sign(null, Buffer.from(signed), device.privateKey).toString("base64url");
  return {
    ...{
      minProtocol: protocol,
      maxProtocol: protocol,
      client,
      role,
      scopes,
      auth,
      caps: options.caps ?? ["tool-events"],
    },
    ...(device && { device: { id: device.id, publicKey: device.publicKey, signature, signedAt, nonce } }),
  };
}

/** Connects and shakes hands. The response is `hello`, refused or not. `device: null` sends no identity. */
export async function connect(url, options = {}) {
  const client = await openSocket(url, options.headers, options.session);
  const params = connectParams(options.nonce ?? client.nonce, options);
  return Object.assign(client, { hello: await client.send("connect", options.tamper?.(params) ?? params) });
}
