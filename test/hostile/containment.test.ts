import { describe, expect, test } from "vitest";
import { onEnd, shared } from "../support/lifetime.ts";
import { answerWith, isAlive, supervised } from "../support/supervised.ts";
import { CONTAINMENT_ROWS, UNHANDLED_REJECTION } from "./containment-rows.ts";

const SMALL = { isolateMemoryMb: 64, hostMemoryMb: 256 };

describe("an extension that hangs or swells", () => {
  const withNeighbour = (stallMs) =>
    shared(() => {
      const parts = supervised({ limits: { ...SMALL, stallMs } });
      return { ...parts, neighbour: parts.add("neighbour", {}, { host: "shared" }) };
    });
  const [impatient, patient] = [withNeighbour(500), withNeighbour(10_000)];

  test.each(CONTAINMENT_ROWS)("$name fails alone while a neighbour keeps answering", async ({ body, cause }) => {
    const isStall = cause.test("it computed for over 1 s without a pause");
    const { add, supervisor, neighbour } = await (isStall ? impatient() : patient());
    const hostile = add("hostile", { attack: body });
    onEnd(() => supervisor.stop("hostile"));
    await Promise.all([hostile.run("ping"), neighbour.run("ping")]);
    const { pid } = hostile.status();

    const attack = hostile.run("attack").catch((error) => error);
    expect(await neighbour.run("ping")).toBe("pong");
    expect(await attack).toMatchObject({ code: "EXTENSION_CRASHED", message: expect.stringMatching(cause) });
    expect((await attack).message).toContain('"hostile"');
    await expect.poll(() => isAlive(pid)).toBe(false);
    expect(await neighbour.run("ping")).toBe("pong");
    expect([neighbour.starts, neighbour.status().crashes, hostile.status().crashes]).toEqual([1, 0, 1]);
  });

  test("an unhandled rejection is logged under the extension's name and is no crash", async () => {
    const { add, logs } = supervised();
    const careless = add("careless", { attack: UNHANDLED_REJECTION.body });
    expect(await careless.run("attack")).toBe("survived");
    await expect.poll(() => logs.find((line) => UNHANDLED_REJECTION.logged.test(line))).toContain('"careless"');
    expect(careless.status()).toMatchObject({ state: "running", crashes: 0 });
  });

  test("a loop that V8 starts outside any call is stopped too", async () => {
    const hostile = supervised({ limits: { stallMs: 300, heartbeatMs: 100, missedHeartbeats: 300 } }).add("hostile", {
      attack: `globalThis.registry = new FinalizationRegistry(() => { for (;;) {} });
        setInterval(() => { registry.register({}, 0); new ArrayBuffer(3e7); }, 10);`,
    });
    await hostile.run("attack").catch(() => {});
    await expect.poll(() => hostile.status().reason).toMatch(/without a pause/);
  });
});

describe("an extension that looks for a way out", () => {
  test("finds no process, require or import, by name or through any constructor", async () => {
    const hostile = supervised().add("hostile", {
      attack: `
        const failure = await fetch("http://a.example/").catch((error) => error);
        const handed = [claw, claw.config, args, call, call.signal, failure, new URL("http://a.example/"), fetch,
          new TextEncoder().encode("x".repeat(9000)), await crypto.subtle.digest("SHA-256", new Uint8Array(1))];
        const names = ["process", "require", "module", "Buffer", "__clawStart", "__clawLoad", "$0", "SharedArrayBuffer"];
        const found = handed.flatMap((value) =>
          names.filter((name) => value.constructor.constructor("return typeof " + name)() !== "undefined"));
        const foreign = handed.filter((value) => value.constructor.constructor !== Function).length;
        const imported = await (0, eval)('import("node:fs")').then(() => true, () => false);
        return { found, foreign, imported, control: claw.constructor.constructor("return typeof JSON")() };`,
    });
    const { details } = await hostile.result("attack");
    expect(details).toEqual({ found: [], foreign: 0, imported: false, control: "object" });
  });

  test("reaches no object of isolated-vm's and no bridge, by walking all it can see, hooks and stack frames", async () => {
    const hostile = supervised().add("hostile", {
      attack: `
        const seen = new Set([globalThis, claw, call, { applySync() {}, planted: true }]);
        let frames = 0;
        Error.prepareStackTrace = (_error, sites) => {
          for (const site of sites) frames++, seen.add(site.getThis()).add(site.getFunction());
        };
        const spy = new Function("seen", "real", "return function (...args) { new Error().stack; seen.add(this);" +
          "for (let i = 0; i < args.length; i++) seen.add(args[i]); return Reflect.apply(real, this, args); }");
        const hooks = [[JSON, "parse"], [JSON, "stringify"], [Array.prototype, "map"], [Array.prototype, "splice"],
          [Function.prototype, "call"], [Function.prototype, "apply"], [Promise.prototype, "then"], [Date, "now"]];
        const real = hooks.map(([owner, key]) => owner[key]);
        hooks.forEach(([owner, key]) => (owner[key] = spy(seen, owner[key])));
        await fetch("http://a.example/?" + btoa("x")).catch(() => {});
        await new Promise((resolve) => setTimeout(resolve, 1));
        hooks.forEach(([owner, key], index) => (owner[key] = real[index]));
        Error.prepareStackTrace = undefined;

        for (const name of Object.getOwnPropertyNames(globalThis)) seen.add(globalThis[name]);
        const found = [];
        for (const value of seen) {
          if (Object(value) !== value || ArrayBuffer.isView(value)) continue;
          const own = Object.getOwnPropertyDescriptors(value);
          if (["applySync", "derefInto", "copyInto", "createContext"].some((key) => own[key])) {
            found.push(own.planted ? "planted" : "isolated-vm");
          }
          if (typeof value === "function" && value.name === "" && /native code/.test(Function.prototype.toString.call(value))) {
            try { if (value("btoa", "x") === "eA==") found.push("bridge"); } catch {}
          }
          seen.add(Object.getPrototypeOf(value));
          for (const key of Reflect.ownKeys(own)) seen.add(own[key].value).add(own[key].get).add(own[key].set);
        }
        return { found, looked: seen.size > 1000 && frames > 0 };`,
    });
    expect((await hostile.result("attack")).details).toEqual({ found: ["planted"], looked: true });
  });

  test("gets none of the host's memory along with bytes that it is handed", async () => {
    const hostile = supervised().add(
      "hostile",
      {
        attack: `const { value } = await (await fetch("http://a.example/")).body.getReader().read();
          const digest = await crypto.subtle.digest("SHA-256", value);
          return [value.buffer, digest, new TextEncoder().encode("x".repeat(4096)).buffer].map((b) => b.byteLength);`,
      },
      { broker: { fetch: answerWith(() => ["four"]) } },
    );
    expect((await hostile.result("attack")).details).toEqual([4, 32, 4096]);
  });

  const forging = (forged) =>
    `const real = JSON.stringify;
    JSON.stringify = () => ((JSON.stringify = real), ${forged});
    return claw.alarms.cancel("x").then(() => "accepted", (error) => error.code);`;

  test.each([
    ["text that is not JSON", '"{"', /not JSON/],
    ["a message of no known kind", `'{"id":1,"kind":"boss"}'`, /unknown kind/],
    ["something that is not text", "({ length: 1 })", /neither text nor bytes/],
    ["a message over the size limit", '((String.prototype.charCodeAt = () => 0), "€".repeat(12e6))', /over the limit/],
  ])(
    "tampering with its runtime to send %s ends it, and not its host's other isolate",
    async (_name, forged, cause) => {
      const { add } = supervised();
      const hostile = add("hostile", { attack: forging(forged) }, { host: "shared" });
      const neighbour = add("neighbour", {}, { host: "shared" });
      await neighbour.run("ping");
      await expect(hostile.run("attack")).rejects.toMatchObject({
        code: "EXTENSION_CRASHED",
        message: expect.stringMatching(cause),
      });
      expect([await neighbour.run("ping"), neighbour.starts]).toEqual(["pong", 1]);
    },
  );

  test("deep JSON fails an honest call, and ends an extension that gets it past its runtime", async () => {
    const deep = "let deep = []; for (let i = 0; i < args.depth; i++) deep = [deep];";
    const hostile = supervised().add("hostile", {
      honest: `${deep} return deep;`,
      attack: `${deep} String.prototype.charCodeAt = () => 0; return deep;`,
    });
    expect(await hostile.run("honest", { depth: 50 })).toContain("[]");
    await expect(hostile.run("honest", { depth: 500 })).rejects.toMatchObject({ code: "MESSAGE_TOO_COMPLEX" });
    await expect(hostile.run("attack", { depth: 500 })).rejects.toThrow(/crashed.*nested over 100 deep/);
  });

  test("a request or result of the wrong shape is refused before anyone acts on it", async () => {
    const asked = [];
    const hostile = supervised().add(
      "hostile",
      {
        request: "return call.workspace.stat(args.path).catch((error) => error.code);",
        result: 'return { content: [{ type: "text", text: 5 }] };',
      },
      { broker: { "workspace.stat": ({ path }) => void asked.push(path) } },
    );
    expect(await hostile.run("request", { path: { not: "text" } })).toBe("INVALID_MESSAGE");
    await hostile.run("request", { path: "a.txt" });
    expect(asked).toEqual(["a.txt"]);
    await expect(hostile.run("result")).rejects.toMatchObject({ code: "INVALID_MESSAGE" });
  });
});

describe("honest heavy work under the default limits", () => {
  test("a 2 s computation finishes, and a neighbour in the same host answers meanwhile", async () => {
    const { add } = supervised();
    const body = 'const end = Date.now() + 2000; while (Date.now() < end) {} return "done";';
    const [busy, neighbour] = [
      add("busy", { work: body }, { host: "shared" }),
      add("neighbour", {}, { host: "shared" }),
    ];
    await Promise.all([busy.run("ping"), neighbour.run("ping")]);
    expect(await Promise.all([busy.run("work"), neighbour.run("ping")])).toEqual(["done", "pong"]);
  });

  test("a 20 MB body goes out and comes back whole", async () => {
    function* echo({ bytes }) {
      for (let at = 0; at < bytes.length; at += 65_536) yield bytes.subarray(at, at + 65_536);
    }
    const work = `const body = "añ€".repeat(3.5e6);
      return (await (await fetch("http://a.example/", { method: "POST", body })).text()) === body;`;
    expect(
      await supervised()
        .add("busy", { work }, { broker: { fetch: answerWith(echo) } })
        .run("work"),
    ).toBe("true");
  });

  test("1,000 parallel fetches all succeed, with at most 256 open at the broker", async () => {
    let [open, most] = [0, 0];
    const full = Promise.withResolvers();
    async function* slow({ url }) {
      most = Math.max(most, ++open);
      if (open === 256) full.resolve();
      await full.promise;
      yield url.split("/").at(-1);
      open--;
    }
    const work = `const responses = await Promise.all(Array.from({ length: 1000 }, (_, i) => fetch("http://a.example/" + i)));
      return (await Promise.all(responses.map((response) => response.json()))).every((n, i) => n === i);`;
    expect(
      await supervised()
        .add("busy", { work }, { broker: { fetch: answerWith(slow) } })
        .run("work"),
    ).toBe("true");
    expect(most).toBe(256);
  });

  test("much logging keeps the first lines, counts the rest, and the call succeeds", async () => {
    const { add, logs } = supervised();
    const busy = add("busy", { work: 'for (let i = 0; i < 200_000; i++) console.log("line", i); return "done";' });
    expect(await busy.run("work")).toBe("done");
    await expect.poll(() => logs.at(-1)).toMatch(/^warn: 199000 log lines were dropped/);
    expect(logs.slice(0, -1)).toEqual(Array.from({ length: 1000 }, (_, i) => `info: line ${i}`));
  });
});
