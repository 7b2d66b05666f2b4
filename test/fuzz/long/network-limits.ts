// The limits of the gate, of the containers' proxy and of what fetches packages, against servers on loopback.

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import * as Type from "typebox";
import { expect, test, vi } from "vitest";
import { Home } from "../../../core/host/home.ts";
import { saveLogin } from "../../../core/host/instances/login.ts";
import { fetchForLogin, Logins } from "../../../core/host/instances/oauth.ts";
import { send } from "../../../registry/client/http.ts";
import { Registry } from "../../../registry/client/registry.ts";
import { gitSource } from "../../../registry/sources/git.ts";
import { startProxy } from "../../core/host/proxy/rig.ts";
import { KEY, PLACEHOLDER, secret, serve, startGate } from "../../hostile/egress-rig.ts";
import { homeAt } from "../../registry/sources/support.ts";
import { onEnd } from "../../support/lifetime.ts";
import { SYSTEM_PATH } from "../../support/programs.ts";
import { latch } from "../../support/scenario.ts";
import { tempFolder } from "../../support/temp.ts";
import { MIB } from "../inputs.ts";

test("an answer's headers", async () => {
  const site = await serve(({ url }, response) => response.setHeader("a", "a".repeat(Number(url.slice(1)))).end("ok"));
  const { fetch } = startGate({ net: [site.host] });
  expect((await fetch(`${site.url}/65000`)).text).toBe("ok");
  await expect(fetch(`${site.url}/${10 * MIB}`)).rejects.toThrow(/headers are too large|not valid HTTP/);
});

test("layers of compression", async () => {
  const site = await serve(({ url }, response) => {
    const layers = Array(Number(url.slice(1))).fill("gzip");
    response.setHeader("content-encoding", layers.join()).end(layers.reduce((bytes) => gzipSync(bytes), "ok"));
  });
  const { fetch } = startGate({ net: [site.host] });
  expect((await fetch(`${site.url}/2`)).text).toBe("ok");
  await expect(fetch(`${site.url}/500`)).rejects.toThrow("encoding that cannot be checked");
});

test("a container's body that gets a secret", async () => {
  const site = await serve();
  const proxy = await startProxy({ net: [site.host], secrets: [secret("body:key", [site.host])] });
  for (const size of [MIB - 100, 50 * MIB]) {
    const body = JSON.stringify({ key: PLACEHOLDER, a: "a".repeat(size) });
    await proxy.send(site.url, { method: "POST", headers: { "content-type": "application/json" }, body });
  }
  expect(site.requests.map(({ body }) => JSON.parse(body).key)).toEqual([KEY, PLACEHOLDER]);
});

test("pipelined requests", async () => {
  const site = await serve();
  const proxy = await startProxy({ net: [site.host] });
  async function answersTo(count) {
    const [socket, request] = [proxy.open(), `GET ${site.url}/ HTTP/1.1\r\nHost: ${site.host}\r\n`];
    let answers = "";
    socket.on("data", (chunk) => (answers += chunk));
    socket.write(`${`${request}\r\n`.repeat(count - 1)}${request}Connection: close\r\n\r\n`);
    await once(socket, "close").catch(() => {});
    return answers.split("HTTP/1.1 200").length - 1;
  }
  expect([await answersTo(32), await answersTo(10_000)]).toEqual([32, 0]);
});

test("a registry's answer, and one that never ends", async () => {
  const reached = latch();
  const site = await serve(({ url }, response) => {
    if (url === "/endless") response.write("a", reached.open);
    else response.end("{}".padEnd(Number(url.slice(1))));
  });
  const registry = new Registry({ home: homeAt(site), registry: site.url });
  expect(await registry.get(Type.Object({}), `/${8 * MIB}`)).toEqual({});
  await expect(registry.get(Type.Object({}), `/${100 * MIB}`)).rejects.toThrow("8 MiB");

  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const asking = send({ url: new URL(`${site.url}/endless`), env: {}, maxBytes: MIB }).catch(({ message }) => message);
  await reached;
  vi.advanceTimersByTime(15 * 60_000).useRealTimers();
  expect(await asking).toContain("over 15 minutes");
});

test("a git fetch that grows without end", async () => {
  // In git's place, since a real pack of that size takes a minute to make.
  const bin = tempFolder();
  const script = 'case "$*" in *" fetch "*) truncate -s 600M objects/pack/tmp_pack; exec sleep 60;; esac';
  writeFileSync(join(bin, "git"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const home = homeAt(await serve(), { env: { PATH: `${bin}:${SYSTEM_PATH}` } });
  const fetching = gitSource({ type: "git", url: `file://${bin}/a.git` }, { home, kind: "skill" });
  await expect(fetching.then((source) => source.fetchInto(tempFolder()))).rejects.toThrow("512 MiB a repository");
});

test("a login server's answer", async () => {
  const site = await serve(({ url }, response) =>
    response.setHeader("content-encoding", "gzip").end(gzipSync(Buffer.alloc(Number(url.slice(1))))),
  );
  const { gate, grant } = startGate({ net: [site.host] });
  const ask = (size) => fetchForLogin(gate, grant, new Request(`${site.url}/${size}`));
  expect((await (await ask(MIB)).bytes()).length).toBe(MIB);
  await expect(ask(200 * MIB)).rejects.toThrow("1 MiB");
});

test("a login server that says nothing", async () => {
  const site = await serve(() => {});
  const { gate, grant } = startGate({ net: [site.host] });
  await expect(fetchForLogin(gate, grant, new Request(site.url))).rejects.toThrow(/time/i);
});

test("a login's renewals", async () => {
  const site = await serve((_request, response) => response.end('{"access_token":"a-refused-token"}'));
  const { gate, grant } = startGate({ net: [site.host] });
  const home = new Home({ CLAW_HOME: tempFolder() });
  onEnd(() => home.db.close());
  const grantee = { principal: grant.principal, source: site.url, secrets: { placeholder: () => PLACEHOLDER } };
  const login = { source: site.url, tokenEndpoint: site.url, accessToken: "a", refreshToken: "a-refresh-token" };
  saveLogin(grant.principal, { ...login, client: { id: "a", method: "none" } }, home.secrets);
  const logins = new Logins({ home, gate });
  vi.useFakeTimers({ toFake: ["Date"] });
  onEnd(() => vi.useRealTimers());
  const refuse = () => logins.token(grantee, grant, { status: 401, challenge: "Bearer" });
  for (let count = 0; count < 200; count++) expect(await refuse()).toBe(count < 30 ? PLACEHOLDER : null);
  expect(site.requests).toHaveLength(30);
  vi.advanceTimersByTime(60_000);
  expect(await refuse()).toBe(PLACEHOLDER);
});
