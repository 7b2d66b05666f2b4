// The limits on time that cost nothing to wait out. They all begin together.
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import net from "node:net";
import { expect, test } from "vitest";
import { callWebhook } from "../../../core/gateway/channels/webhook-call.ts";
import { send } from "../../../registry/client/http.ts";
import { onEnd, shared } from "../../support/lifetime.ts";
import { scenario } from "../../support/scenario.ts";
import { openSocket } from "../../support/socket-client.ts";
import { supervised } from "../../support/supervised.ts";

const waits = shared(async () => {
  const { gateway } = await scenario();
  const slow = net.connect(gateway.port, "127.0.0.1");
  const silent = createServer(() => {});
  await once(silent.listen(0, "127.0.0.1"), "listening");
  onEnd(() => {
    slow.destroy();
    silent.close().closeAllConnections();
  });
  slow.write("POST /channels/a HTTP/1.1\r\nHost: a\r\nContent-Type: text/plain\r\nContent-Length: 9\r\n\r\na");
  const idler = supervised().add("idler", {}, { source: "export default () => new Promise(() => {});" });
  await idler.spec.loadScript();
  const url = new URL(`http://127.0.0.1:${silent.address().port}`);
  const knock = async (id, link) => {
    const call = (_link, _method, _request, { signal }) => once(new EventEmitter(), "answer", { signal });
    const links = Object.assign(new EventEmitter(), { find: () => link, call });
    return `${(await callWebhook(links, { channel: "pipe", id }, {})).status}`;
  };
  return {
    "a webhook whose account never starts": knock("late", undefined),
    "a webhook whose account never answers": knock("mute", { handle: "started" }),
    "a handshake that is never made": (await openSocket(gateway.url)).closed.then((code) => `closed with ${code}`),
    "an extension that never gets ready": idler.run("ping").catch(String),
    "a registry that says nothing": send({ url, env: {}, maxBytes: 1 }).catch(String),
    "an HTTP request that never ends": once(slow, "data").then(String),
  };
});

test.each([
  ["a webhook whose account never starts", /503/],
  ["a webhook whose account never answers", /503/],
  ["a handshake that is never made", /closed with 1\d{3}/],
  ["an extension that never gets ready", /not ready within 30 s/],
  ["a registry that says nothing", /said nothing for 30 s/],
  ["an HTTP request that never ends", /^HTTP\/1.1 408/],
])("%s is given up", async (name, outcome) => {
  expect(await (await waits())[name]).toMatch(outcome);
});
