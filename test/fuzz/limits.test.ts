import { once } from "node:events";
import { expect, test } from "vitest";
import { startProxy } from "../core/host/proxy/rig.ts";
import { serve } from "../hostile/egress-rig.ts";
import { sized } from "../support/size.ts";
import { runCapped } from "./capped.ts";
import { PARSER_TRIALS, ROWS } from "./rows.ts";

const CAPS = sized({ cpuSeconds: 25, heapMb: 256 }, { cpuSeconds: 300, heapMb: 1024 });

test("parsers take what is just under a limit, and refuse what is far past it, within a small heap and little time", async () => {
  const lines = await runCapped("trials.ts", CAPS);
  const named = ROWS.flatMap(({ trials }) => trials).filter(({ file }) => file === PARSER_TRIALS.script);
  expect(lines).toEqual(
    expect.arrayContaining([...sized([], named).map(({ title }) => title), "a config's size", "done"]),
  );
});

test("input that is made to be slow is read within a small heap and little time", async () => {
  expect((await runCapped("slow-inputs.ts", CAPS)).at(-1)).toBe("done");
});

test("the proxy takes headers just under its limit, whatever they hold, and no more", async () => {
  const site = await serve();
  const proxy = await startProxy({ net: [site.host] });
  async function statusFor(spaces) {
    const socket = proxy.open();
    const headers = `Host: ${site.host}\r\nConnection: upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Protocol: a${" ".repeat(spaces)}b`;
    socket.write(`GET ${site.url}/ HTTP/1.1\r\n${headers}\r\n\r\n`);
    return `${await once(socket, "data")}`.split(" ")[1];
  }
  // The site is no WebSocket server.
  expect([await statusFor(65_000), await statusFor(200_000)]).toEqual(["502", "431"]);
  expect(site.requests.map(({ headers }) => headers["sec-websocket-protocol"])).toEqual(["a,b"]);
});
