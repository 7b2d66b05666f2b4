// Limits of minutes and hours. libfaketime moves the clocks of one process on, and its own timers do the rest.
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findFaketime } from "../../soak/clock.ts";
import { createHome, preloading } from "../../support/gateway.ts";
import { listen } from "../../support/mcp.ts";
import { latch, scenario } from "../../support/scenario.ts";
import { tempFolder } from "../../support/temp.ts";
import { faultOf } from "../outcomes.ts";

function movableClock() {
  const folder = tempFolder({ offset: "+0\n", "alone.mjs": "delete process.env.LD_PRELOAD;" });
  const file = join(folder, "offset");
  expect(findFaketime(), "libfaketime is needed").toBeDefined();
  const env = {
    ...{ LD_PRELOAD: findFaketime(), FAKETIME_TIMESTAMP_FILE: file, FAKETIME_NO_CACHE: "1", NO_FAKE_STAT: "1" },
    FAKETIME_FORCE_MONOTONIC_FIX: "0",
    // What the process starts keeps real time, or a shorter limit of its own would come first.
    NODE_OPTIONS: `${preloading()} --import=${join(folder, "alone.mjs")}`,
  };
  function moveTo(minutes) {
    writeFileSync(`${file}.new`, `+${minutes}m\n`);
    renameSync(`${file}.new`, file);
  }
  return { env, moveTo };
}

/** Begins an answer and never ends it, nor falls silent. `outlasts` resolves once its client has stayed a while longer. */
async function trickling(headers, opening) {
  const [reached, left] = [latch(), latch()];
  let drops = 0;
  const server = await listen((_request, response) => {
    response.writeHead(200, headers).write(opening);
    const timer = setInterval(() => response.write(" ", () => drops++), 100);
    response.on("close", () => left.open(clearInterval(timer)));
    reached.open();
  });
  const outlasts = (from = drops) => expect.poll(() => drops).toBeGreaterThan(from + 15);
  return { ...server, reached, left, outlasts };
}

test("a client's request about packages that never ends", async () => {
  const [clock, registry] = [movableClock(), await trickling({}, "{")];
  const { client } = await scenario({ env: clock.env, config: { registry: { url: registry.url } } });
  const searching = faultOf(client.send("packages.search", { kind: "skill", query: "a" }));
  await registry.reached;
  clock.moveTo(55);
  await client.request("health");
  await registry.outlasts();
  clock.moveTo(61);
  await client.request("health");
  expect(await searching).toContain("stopped before it was done");
  await registry.left;
});

test("a git server that never ends its answer", async () => {
  const clock = movableClock();
  const server = await trickling({ "content-type": "application/x-git-upload-pack-advertisement" }, "001e");
  const installing = createHome({ env: clock.env }).cli(["skills", "install", `git+${server.url}/a.git`, "--yes"]);
  await server.reached;
  clock.moveTo(8);
  await server.outlasts();
  clock.moveTo(11);
  expect((await installing).stderr).toContain("git was stopped at its limit");
  // Nothing that git started goes on fetching.
  await server.left;
});
