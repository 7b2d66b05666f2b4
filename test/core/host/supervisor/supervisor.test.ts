import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { isAlive, supervised } from "../../../support/supervised.ts";

const SPIN = "for (;;) {}";
const ABORT_PROCESS = 'return "x".repeat(2e8).split("").length;';
const QUICK = { stallMs: 300, backoffMs: 1 };

/** A broker whose `ask` stays open until the test answers it. */
function heldQuestion() {
  const [asked, answer] = [Promise.withResolvers(), Promise.withResolvers()];
  const ask = (_params, { signal }) => {
    asked.resolve(signal);
    return answer.promise;
  };
  return { broker: { ask }, asked: asked.promise, answer: () => answer.resolve({ allowed: true }) };
}
const ASK = { ask: 'return call.ask("May I?");' };

describe("starting and stopping", () => {
  test("racing callers share one start; bundled extensions share a process and others do not", async () => {
    const { add, supervisor } = supervised();
    supervisor.prewarm();
    const all = [add("a", {}, { host: "shared" }), add("b", {}, { host: "shared" }), add("c", {})];
    expect(await Promise.all([...all, ...all].map((one) => one.run("ping")))).toEqual(Array(6).fill("pong"));
    const [a, b, c] = all.map((one) => one.status().pid);
    expect([all.map((one) => one.starts), a === b, a === c]).toEqual([[1, 1, 1], true, false]);
    await supervisor.close();
    await expect.poll(() => [a, c].some(isAlive)).toBe(false);
    await expect(all[0].run("ping")).rejects.toThrow(/shutting down/);
  });

  test("closing at any moment of a host's start leaves no process", async () => {
    for (let delay = 0; delay < 20; delay++) {
      const { add, supervisor } = supervised();
      const tides = add("tides", {});
      const call = tides.run("ping").catch((error) => error.code);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, delay / 2);
      const { pid } = tides.status();
      // This waits for the host's pipes to close, which a process left behind would hold open.
      await supervisor.close();
      expect([await call, isAlive(pid)]).toEqual(["EXTENSION_INTERRUPTED", false]);
    }
  });

  test("an idle extension unloads and starts again, and one with an open call does not unload", async () => {
    const { add } = supervised({ limits: { idleMs: 50 } });
    const { broker, asked, answer } = heldQuestion();
    const [busy, idle] = [add("busy", ASK, { broker }), add("idle", {})];
    const asking = busy.run("ask");
    await asked;
    await Promise.all([busy.run("ping"), idle.run("ping")]);
    const { pid } = idle.status();
    await expect.poll(() => [idle.status().state, isAlive(pid)]).toEqual(["idle", false]);
    expect([await idle.run("ping"), idle.starts]).toEqual(["pong", 2]);
    answer();
    expect([await asking, busy.starts]).toEqual(["true", 1]);
  });

  test("a new revision takes new calls while the old one finishes its own, then the old one ends", async () => {
    const { add } = supervised();
    const { broker, asked, answer } = heldQuestion();
    const old = add("tides", ASK, { broker });
    const asking = old.run("ask");
    await asked;
    const { pid } = old.status();
    expect(await add("tides", { ping: 'return "new";' }, { revision: "2" }).run("ping")).toBe("new");
    answer();
    expect(await asking).toBe("true");
    await expect.poll(() => isAlive(pid)).toBe(false);
    expect(old.status()).toMatchObject({ state: "running", crashes: 0 });
  });

  test("stop fails open calls and aborts what the broker was doing", async () => {
    const { add, supervisor } = supervised();
    const { broker, asked } = heldQuestion();
    const asking = add("tides", ASK, { broker }).run("ask");
    const signal = await asked;
    supervisor.stop("tides");
    await expect(asking).rejects.toMatchObject({ code: "EXTENSION_INTERRUPTED" });
    expect([signal.aborted, supervisor.status()]).toEqual([true, []]);
  });

  test.each([
    ["throws as it loads", 'throw new Error("no tides today"); export default 1;', /no tides today/],
    ["exports no factory", "export default {};", /default export is not a function.*defineExtension/],
    ["does not compile", "export default (", /index\.js:1/],
    ["never gets ready", "export default () => new Promise(() => {});", /not ready within 1 s/, 1000],
  ])("an extension that %s fails to start, with the cause", async (_name, source, cause, activationMs = 30_000) => {
    const broken = supervised({ limits: { activationMs } }).add("broken", {}, { source });
    const error = await broken.run("ping").catch((failure) => failure);
    expect(error).toMatchObject({ code: "EXTENSION_START_FAILED", message: expect.stringMatching(cause) });
    expect(broken.status().crashes).toBe(1);
  });
});

describe("crashes", () => {
  test("a tool that throws is no crash", async () => {
    const tides = supervised().add("tides", { fail: 'throw new Error("no");' });
    for (let round = 0; round < 5; round++) await expect(tides.run("fail")).rejects.toMatchObject({ code: "FAILED" });
    expect([tides.starts, tides.status().crashes]).toEqual([1, 0]);
  });

  test("a bundled extension that is kept apart has a process of its own, and outlasts what crashes it", async () => {
    const { add } = supervised({ limits: { ...QUICK, quarantineCrashes: 1 } });
    const [reader, other] = [add("reader", { spin: SPIN }, { host: "shared" }), add("other", {}, { host: "shared" })];
    reader.spec.isApart = true;
    await other.run("ping");
    await expect(reader.run("spin")).rejects.toMatchObject({ code: "EXTENSION_CRASHED" });
    expect([await reader.run("ping"), await other.run("ping"), other.starts]).toEqual(["pong", "pong", 1]);
    expect(reader.status().pid).not.toBe(other.status().pid);
  });

  test("a crash loop is quarantined with reason and remedy, until a stop or a new revision", async () => {
    const { add, supervisor } = supervised({ limits: { ...QUICK, quarantineCrashes: 2 } });
    const loop = add("loop", { spin: SPIN });
    for (const lift of [() => supervisor.stop("loop"), () => (loop.spec.revision = "2")]) {
      for (const _crash of [1, 2]) await expect(loop.run("spin")).rejects.toMatchObject({ code: "EXTENSION_CRASHED" });
      await expect(loop.run("ping")).rejects.toMatchObject({
        code: "EXTENSION_QUARANTINED",
        message: expect.stringMatching(/"loop".*2 crashes.*without a pause/),
        remedy: expect.stringContaining("claw plugins enable loop"),
      });
      expect(loop.status()).toMatchObject({ state: "quarantined", crashes: 2 });
      lift();
      expect([await loop.run("ping"), loop.status().crashes]).toEqual(["pong", 0]);
    }
  });

  test("after a crash the next start waits out its back-off", async () => {
    const { add, supervisor } = supervised({ limits: { ...QUICK, backoffMs: 600_000 } });
    const loop = add("loop", { spin: SPIN });
    await loop.run("spin").catch(() => {});
    const waiting = loop.run("ping").catch((error) => error.code);
    await add("other", {}).run("ping");
    expect([loop.status().state, loop.starts]).toEqual(["restarting", 1]);
    supervisor.stop("loop");
    expect(await waiting).toBe("EXTENSION_INTERRUPTED");
  });

  async function sharing(attack, limits) {
    const { add } = supervised({ limits });
    const { broker, asked, answer } = heldQuestion();
    const [culprit, bystander] = [
      add("culprit", { attack }, { host: "shared" }),
      add("bystander", ASK, { host: "shared", broker }),
    ];
    const asking = bystander.run("ask").catch((error) => error.code);
    await asked;
    const attacked = await culprit.run("attack").catch((error) => error.code);
    return { culprit, bystander, asking, answer, attacked };
  }

  test("a loop in the shared host ends only its own isolate", async () => {
    const { bystander, asking, answer, attacked } = await sharing(SPIN, QUICK);
    answer();
    expect([attacked, await asking, bystander.starts]).toEqual(["EXTENSION_CRASHED", "true", 1]);
  });

  test("a loop that cannot be stopped costs the shared host, and only the culprit is blamed", async () => {
    const unstoppable = "Array.prototype.includes.call({ length: 2 ** 50 }, 1);";
    const { culprit, bystander, asking, attacked } = await sharing(unstoppable, QUICK);
    expect([attacked, await asking]).toEqual(["EXTENSION_CRASHED", "EXTENSION_INTERRUPTED"]);
    expect([await bystander.run("ping"), bystander.status().crashes, culprit.status().crashes]).toEqual(["pong", 0, 1]);
  });

  test("a shared crash with no culprit blames no one; they restart apart, and the next one is pinned", async () => {
    const { culprit, bystander, asking, attacked } = await sharing(ABORT_PROCESS, { backoffMs: 1 });
    expect([attacked, await asking, culprit.status().crashes]).toEqual([
      "EXTENSION_INTERRUPTED",
      "EXTENSION_INTERRUPTED",
      0,
    ]);
    await Promise.all([culprit.run("ping"), bystander.run("ping")]);
    await expect(culprit.run("attack")).rejects.toMatchObject({ code: "EXTENSION_CRASHED" });
    expect([await bystander.run("ping"), bystander.starts, culprit.status().crashes]).toEqual(["pong", 2, 1]);
  });

  test("a host killed from outside interrupts its call, and the next call works", async () => {
    const { broker, asked } = heldQuestion();
    const tides = supervised({ limits: QUICK }).add("tides", ASK, { broker });
    const asking = tides.run("ask");
    await asked;
    process.kill(tides.status().pid, "SIGKILL");
    await expect(asking).rejects.toMatchObject({
      code: "EXTENSION_INTERRUPTED",
      message: expect.stringContaining("SIGKILL"),
    });
    expect(await tides.run("ping")).toBe("pong");
  });

  test("a stalled gateway loses no host, and a frozen host is ended", async () => {
    const tides = supervised({ limits: { heartbeatMs: 50, missedHeartbeats: 40 } }).add("tides", {});
    await tides.run("ping");
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2500);
    expect([await tides.run("ping"), tides.starts]).toEqual(["pong", 1]);
    const { pid } = tides.status();
    process.kill(pid, "SIGSTOP");
    await expect(tides.run("ping")).rejects.toThrow(/stopped answering/);
    await expect.poll(() => isAlive(pid)).toBe(false);
  });

  test("a host with nothing to do outlives its heartbeats", async () => {
    const tides = supervised({ limits: { heartbeatMs: 25, missedHeartbeats: 60 } }).add("tides", {});
    await tides.run("ping");
    await sleep(25 * 90);
    expect([await tides.run("ping"), tides.starts]).toEqual(["pong", 1]);
  });

  test("what is queued for a host that does not read is bounded", async () => {
    const tides = supervised({ limits: { queuedBytes: 4e6 } }).add("tides", {});
    const args = { text: "x".repeat(1e6) };
    for (let round = 0; round < 8; round++) expect(await tides.run("ping", args)).toBe("pong");
    process.kill(tides.status().pid, "SIGSTOP");
    await expect(Promise.all(Array.from({ length: 8 }, () => tides.run("ping", args)))).rejects.toThrow(
      /stopped reading/,
    );
  });
});
