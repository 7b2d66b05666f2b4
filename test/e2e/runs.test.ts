import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { modelConfig, preloading } from "../support/gateway.ts";
import {
  call,
  callAll,
  configureForTest,
  install,
  latch,
  obedient,
  pluginFiles,
  said,
  scenario,
  sharedChats,
} from "../support/scenario.ts";

const NEVER = "await new Promise(() => {});";

/** For a gateway whose deadlines of `LONG` pass when the test says so, however slow the machine is. */
const env = { NODE_OPTIONS: preloading("clock.js") };
const LONG = { timeoutMs: 7_200_000 };
const passDeadlines = (gateway) => process.kill(gateway.pid, "SIGUSR2");
const chat = sharedChats({ env });

describe("lanes", () => {
  test("run one message at a time in a session, four sessions at once, and background lanes beside them", async () => {
    const release = latch();
    const { client, model } = await chat(async (seen) => (said(seen) === "aside" || (await release)) && obedient(seen));
    const runs = [];
    for (const text of ["a1", "a2", "b1", "c1", "d1", "e1", "a3"]) runs.push(await client.post(text, text[0]));
    await expect.poll(() => model.requests.length).toBe(4);
    for (const lane of ["cron", "subagent", "nested"]) {
      await client.request("agent", { message: "aside", idempotencyKey: lane, sessionKey: lane, lane });
      expect((await client.wait(lane)).text).toBe("echo aside");
    }
    expect(model.requests.slice(0, 4).map(said).sort()).toEqual(["a1", "b1", "c1", "d1"]);
    expect((await client.request("status")).runs).toEqual({ running: 4, queued: 3, parked: 0 });

    release.open(true);
    await Promise.all(runs.map(client.wait));
    const texts = (await client.history("a")).map(({ content }) => content[0].text);
    expect(texts).toEqual(["a1", "echo a1", "a2", "echo a2", "a3", "echo a3"]);
  });

  test("free a session at the deadline when a tool ignores abort, and say what was finished and where it stuck", async () => {
    const { client, gateway, home, model } = await chat();
    await install(home, pluginFiles("slow", { hang: `call.progress("begun"); ${NEVER}` }));
    const stuck = await client.post(
      callAll(["write", { path: "done.txt", content: "x" }], ["hang"]),
      client.session,
      LONG,
    );
    const waiting = [await client.post("one"), await client.post("two")];
    for (const phase of ["update", "result"]) await client.frame(({ payload }) => payload?.data?.phase === phase);
    passDeadlines(gateway);
    const { status, text } = await client.wait(stuck);
    expect(status).toBe("error");
    expect(text).toBe(
      "The run stopped because it reached its limit of 7200 s.\nFinished: `write done.txt`.\nStuck on: `hang`, which gave no result.",
    );
    expect((await Promise.all(waiting.map(client.wait))).map((run) => run.text)).toEqual(["echo one", "echo two"]);
    const results = model.requests.at(-1).messages.filter(({ role }) => role === "tool");
    expect(results.map((result) => result.text)).toEqual([
      expect.stringContaining("done.txt"),
      expect.stringContaining("interrupted"),
    ]);
  });
});

describe("the run loop", () => {
  test("runs calls in parallel, validates arguments, retries only idempotent calls, and feeds errors back", async () => {
    const count = (name) => `state.${name} = (state.${name} ?? 0) + 1;`;
    const bodies = {
      first: "await (state.met ??= Promise.withResolvers()).promise; return 'first';",
      second: "(state.met ??= Promise.withResolvers()).resolve(); return 'second';",
      flaky: `${count("flaky")} if (state.flaky < 3) throw new Error("not yet"); return "on try " + state.flaky;`,
      broken: `${count("broken")} throw new Error("try " + state.broken);`,
      unsafe: `${count("unsafe")} throw new Error("try " + state.unsafe);`,
      refusing: `${count("refusing")} throw new ClawError("NO", "try " + state.refusing);`,
      typed: "return args;",
    };
    const parameters = {
      type: "object",
      properties: { count: { type: "integer" }, note: { type: "string" } },
      required: ["count"],
    };
    const idempotent = { idempotent: true };
    const tools = { flaky: idempotent, broken: idempotent, refusing: idempotent, typed: { parameters } };
    const { client, home } = await chat();
    await install(home, pluginFiles("kit", bodies, { tools }));
    const answer = async (message) => (await client.say(message)).text;

    expect(await answer(callAll(["first"], ["second"]))).toBe("first\nsecond");
    expect(await answer(callAll(["flaky"], ["broken"], ["unsafe"], ["refusing"]))).toMatch(
      /^on try 3\n.*try 3\n.*try 1\n.*try 1$/,
    );
    expect(await answer(call("typed", { count: "many" }))).toMatch(
      /arguments of typed are wrong: "count" must be integer/,
    );
    expect(await answer(call("typed", {}))).toMatch(/"count" is required/);
    expect(JSON.parse(await answer(call("typed", { count: "5", note: null })))).toEqual({ count: 5 });
    expect(await answer(call("nothing"))).toMatch(/no tool "nothing"/);
  });

  test("finds installed tools by search, keeps them out of the tool list, and clips a 5 MB result with a way to read on", async () => {
    const flood = "return Array.from({ length: 500_000 }, (_, line) => 'line ' + line).join('\\n');";
    const tools = { flood: { description: "Prints harbour records" } };
    const { client, home, model } = await chat();
    await install(home, pluginFiles("big", { flood }, { tools }));
    expect(JSON.parse((await client.say(call("tool_search", { query: "harbours" }))).text).id).toBe("flood");
    expect(model.requests[0].tools).toEqual([
      "exec",
      "process",
      "read",
      "write",
      "edit",
      "apply_patch",
      "memory_search",
      "web_fetch",
      "web_search",
      "tool_search",
      "tool_call",
    ]);

    await client.say(call("tool_call", { id: "flood", args: {} }));
    const [page] = model.requests.at(-1).toolResults;
    expect(page.length).toBeLessThanOrEqual(64_000);
    const [, start, readOn] = /^([\s\S]*)\n\[Clipped: \d+ more characters\. Read on with tool_call (.*)\]$/.exec(page);
    await client.say(call("tool_call", JSON.parse(readOn)));
    const whole = Array.from({ length: 20_000 }, (_, line) => `line ${line}`).join("\n");
    expect(whole.startsWith(start + model.requests.at(-1).toolResults[0].slice(0, 1000))).toBe(true);
    expect((await client.say(call("tool_call", JSON.parse(readOn)), "other")).text).toMatch(/has no output/);
  });

  test("stops a model that repeats itself, but not one that makes progress", async () => {
    const respond = (seen) => {
      const step = seen.toolResults.length;
      if (said(seen) === "loop")
        return { toolCalls: [{ name: "read", args: { path: step % 2 ? "a.txt" : "SOUL.md" } }] };
      return step < 30 ? { toolCalls: [{ name: "write", args: { path: `f${step}`, content: "x" } }] } : "all written";
    };
    const { client, model } = await chat(respond);
    expect((await client.say("loop")).text).toMatch(
      /kept repeating[\s\S]*Finished: `read SOUL\.md`[\s\S]*Stuck on: `read a\.txt`, which failed/,
    );
    expect(model.requests).toHaveLength(6);
    expect((await client.say("work")).text).toBe("all written");
  });

  test("tries a busy model again a bounded number of times, and drops what a broken stream had sent", async () => {
    const replies = [
      { status: 529 },
      { text: "half an ans", cut: true },
      "whole",
      { status: 503 },
      { status: 503 },
      { status: 503 },
    ];
    const { client, home, model } = await chat(() => replies.shift());
    configureForTest(home, modelConfig(model, { api: "anthropic-messages" }));
    expect((await client.say("hi")).text).toBe("whole");
    const deltas = client.events("chat").filter(({ state }) => state === "delta");
    const anew = deltas.slice(deltas.findLastIndex(({ replace }) => replace));
    expect([anew[0].replace, anew.map(({ deltaText }) => deltaText).join("")]).toEqual([true, "whole"]);
    expect((await client.say("hi")).text).toMatch(/failed \(503\)/);
    expect(model.requests).toHaveLength(6);
  });

  test("without compaction, leaves out old turns to fit the window, and a message that cannot fit does not wedge the session", async () => {
    const { client, home, model } = await chat(() => "noted", {
      config: { agents: { defaults: { compaction: { enabled: false } } } },
    });
    configureForTest(home, modelConfig(model, { entry: { contextWindow: 8000 } }));
    for (let turn = 0; turn < 12; turn++) await client.say(`fact ${turn} ${"word ".repeat(500)}`);
    const last = model.requests.at(-1);
    expect(JSON.stringify(last.body).length).toBeLessThan(8000 * 4);
    expect(last.messages.length).toBeGreaterThan(4);
    expect(JSON.stringify(last.messages)).not.toContain("fact 0");
    expect((await client.say("word ".repeat(20_000))).text).toMatch(/does not fit in its context of 8000 tokens/);
    expect((await client.say("and now?")).text).toBe("noted");
    expect(JSON.stringify(model.requests.at(-1).messages)).toContain("fact 11");
  });
});

describe("after kill -9", () => {
  test("with runs active and queued, every accepted message is answered once and in order", async () => {
    let isHeld = true;
    const { client, gateway, home, model } = await scenario({
      respond: (seen) => (isHeld && said(seen) !== "early" ? latch() : obedient(seen)),
    });
    const early = await client.post("early", "s0");
    await client.wait(early);
    const sent = Array.from({ length: 18 }, (_, index) => ({ session: `s${index % 6}`, text: `m${index}` }));
    const runs = await Promise.all(sent.map(({ text, session }) => client.post(text, session)));
    await expect.poll(() => model.requests.length).toBe(5);
    await gateway.stop("SIGKILL");

    isHeld = false;
    const again = await (await home.start()).connect();
    expect((await Promise.all(runs.map(again.wait))).map(({ text }) => text)).toEqual(
      sent.map(({ text }) => `echo ${text}`),
    );
    expect(await again.wait(early)).toMatchObject({ status: "ok", text: "echo early" });
    expect(
      (await again.request("chat.send", { sessionKey: "s0", message: "early", idempotencyKey: early })).status,
    ).toBe("ok");
    for (let session = 1; session < 6; session++) {
      const expected = sent
        .filter((each) => each.session === `s${session}`)
        .flatMap(({ text }) => [text, `echo ${text}`]);
      expect((await again.history(`s${session}`)).map(({ content }) => content[0].text)).toEqual(expected);
    }
    expect(model.requests.filter((seen) => said(seen) === "early")).toHaveLength(1);
    expect(home.query("SELECT * FROM outbox")).toEqual([]);
  });

  test("at any moment of a busy gateway, nothing accepted is lost or answered twice", async () => {
    const { home, ...first } = await scenario();
    let { gateway, client } = first;
    const accepted = [];
    for (const answersBeforeKill of [1, 4, 9, 2]) {
      const posts = Array.from({ length: 15 }, (_, index) => {
        const text =
          index % 3
            ? `m${answersBeforeKill}-${index}`
            : call("write", { path: `f${answersBeforeKill}-${index}`, content: "x" });
        return client.post(text, `s${index % 5}`).then(
          (runId) => accepted.push(runId),
          () => {},
        );
      });
      await client.frame(
        () => client.events("chat").filter(({ state }) => state === "final").length >= answersBeforeKill,
      );
      await gateway.stop("SIGKILL");
      await Promise.all(posts);
      gateway = await home.start();
      client = await gateway.connect();
    }
    expect((await Promise.all(accepted.map(client.wait))).filter(({ status }) => status !== "ok")).toEqual([]);
    const counts =
      home.query(`SELECT run_id AS runId, sum(source = 'owner') AS asked, sum(body ->> 'stopReason' = 'stop') AS answered
      FROM entries GROUP BY run_id`);
    expect(accepted.length).toBeGreaterThan(15);
    expect(accepted.map((id) => counts.find(({ runId }) => runId === id))).toEqual(
      accepted.map((runId) => ({ runId, asked: 1, answered: 1 })),
    );
  });

  test.each(["SIGKILL", "SIGTERM"])(
    "or %s, a call with an unknown outcome is reported as interrupted and never run again",
    async (signal) => {
      const effect = `await call.workspace.write("effect-" + crypto.randomUUID(), "x"); call.progress("done"); ${NEVER}`;
      const plugins = [
        pluginFiles("risky", { effect }, { permissions: { workspace: "rw" }, tools: { effect: { idempotent: true } } }),
      ];
      const { client, gateway, home } = await scenario({ plugins, config: { gateway: { drainSeconds: 0 } } });
      const runId = await client.post(callAll(["effect"], ["read", { path: "SOUL.md" }]));
      for (const phase of ["update", "result"]) await client.frame(({ payload }) => payload?.data?.phase === phase);
      await gateway.stop(signal);

      const again = await (await home.start()).connect();
      expect((await again.wait(runId)).text).toMatch(/This call was interrupted[\s\S]*# Character/);
      expect(
        home.query("SELECT target FROM audit WHERE target LIKE '%effect%' AND action LIKE 'workspace%'"),
      ).toHaveLength(1);
    },
  );
});

describe("a run that waits for the owner", () => {
  const send = `if (!(await call.ask("Send " + args.what + "?"))) return "not sent"; await call.workspace.write(args.what, "x"); return "sent";`;
  const plugins = [pluginFiles("mail", { send }, { permissions: { ask: true, workspace: "rw" } })];
  const question = async (client, nth = 0) =>
    (await client.frame(() => client.events("approval.requested")[nth])) && client.events("approval.requested")[nth];

  test("frees its place, pauses its deadline, and binds 'always' to the exact request", async () => {
    const { client, gateway, model, file } = await chat((seen) => (said(seen) === "hang" ? latch() : obedient(seen)), {
      plugins,
      config: { agents: { defaults: { maxConcurrent: 1 } } },
    });
    const warmUp = await client.post(call("send", { what: "a" }));
    await client.request("approvals.resolve", { id: (await question(client)).id, decision: "deny" });
    expect([(await client.wait(warmUp)).text, existsSync(file("a"))]).toEqual(["not sent", false]);

    const runId = await client.post(call("send", { what: "a" }), client.session, LONG);
    const { id, ...asked } = await question(client, 1);
    expect(asked).toMatchObject({ principal: "plugin:mail", summary: "Send a?", runId });
    // This run takes the only place, and outlasts the parked run's deadline.
    const other = await client.post("hang", "other", LONG);
    await expect.poll(() => said(model.requests.at(-1))).toBe("hang");
    passDeadlines(gateway);
    expect((await client.wait(other)).text).toMatch(/limit of 7200 s/);
    expect((await client.say("hang", "other", { timeoutMs: 200 })).text).toMatch(/limit of 0\.2 s/);
    expect((await client.say(`/approve ${id} allow-always`)).text).toBe("Allowed.");
    expect((await client.wait(runId)).text).toBe("sent");

    expect((await client.say(call("send", { what: "a" }))).text).toBe("sent");
    await client.post(call("send", { what: "b" }));
    expect((await question(client, 2)).summary).toBe("Send b?");
    await client.say("/stop");
    await expect.poll(async () => (await client.request("approvals.list")).approvals).toEqual([]);
  });

  test("survives kill -9, and only a client that may approve can answer", async () => {
    const { client, gateway, home, file } = await scenario({ plugins });
    const runId = await client.post(call("send", { what: "a" }));
    const { id } = await question(client);
    await gateway.stop("SIGKILL");

    const restarted = await home.start();
    const [owner, writer] = [await restarted.connect(), await restarted.connect({ scopes: ["operator.write"] })];
    await expect.poll(async () => (await owner.request("status")).runs.parked).toBe(1);
    expect((await writer.send("approvals.resolve", { id, decision: "allow-once" })).ok).toBe(false);
    expect((await writer.say(`/approve ${id} allow-once`)).text).toMatch(/lacks the scope/);
    expect(existsSync(file("a"))).toBe(false);
    await owner.request("approvals.resolve", { id, decision: "allow-once" });
    expect([(await owner.wait(runId)).text, existsSync(file("a"))]).toEqual(["sent", true]);
    expect(owner.events("approval.requested")).toEqual([]);
  });
});

describe("what an extension starts", () => {
  const delegate =
    "const runId = await call.startRun({ session: 'child', message: args.task }); return (await claw.runs.wait(runId)).text;";

  test("records its sender and parent, and has no more authority than the extension", async () => {
    const plugins = [pluginFiles("boss", { delegate }, { permissions: { runs: true } })];
    const files = { "workspace/AGENTS.md": "house rules", "workspace/plain.txt": "plain words" };
    const { client, home, model } = await scenario({
      plugins,
      files,
      config: { agents: { defaults: { maxConcurrent: 1 } } },
    });
    const reading = (path) => call("delegate", { task: call("read", { path }) });
    const parent = await client.post(reading("plain.txt"));
    expect((await client.wait(parent)).text).toMatch(
      /"read" can use the workspace, and plugin:boss, which started this run, cannot/,
    );
    expect(model.requests[1].system).not.toContain("house rules");
    expect(model.requests[1].lastUserText).toContain('from "plugin:boss", who is not your owner');
    expect(home.query("SELECT sender, is_owner, parent_id, authority, lane FROM runs ORDER BY seq")).toEqual([
      { sender: "owner", is_owner: 1, parent_id: null, authority: "[]", lane: "main" },
      { sender: "plugin:boss", is_owner: 0, parent_id: parent, authority: '["plugin:boss"]', lane: "nested" },
    ]);
    const sources = home
      .query("SELECT source FROM entries WHERE run_id = ? ORDER BY seq", parent)
      .map(({ source }) => source);
    expect(sources).toEqual(["owner", "model:test", "plugin:boss", "model:test"]);

    await home.arrange(["grants", "add", "plugin:boss", "--workspace", "ro"]);
    expect((await client.say(reading("plain.txt"))).text).toContain("plain words");
    expect((await client.say(reading("AGENTS.md"))).text).toMatch(/plugin:boss --protected-files ro/);
    expect((await client.say(call("delegate", { task: call("write", { path: "x", content: "x" }) }))).text).toMatch(
      /plugin:boss --workspace rw/,
    );
  });

  test("needs its permission", async () => {
    const bodies = {
      delegate,
      ask: "return call.ask('May I?');",
      alarm: "await claw.alarms.set('a', 0);",
      note: "await claw.runs.notify('s', 'x');",
    };
    const { client, home } = await chat();
    await install(home, pluginFiles("bare", bodies));
    const { text } = await client.say(callAll(["delegate", { task: "hi" }], ["ask"], ["alarm"], ["note"]));
    expect(text.match(/(?<=claw grants add plugin:bare --)\w+/g)).toEqual(["runs", "ask", "alarms", "runs"]);
  });

  test("an alarm rings after kill -9, and its system event comes with the session's next message", async () => {
    const extra = `async onAlarm(name, payload) {
      if (!claw.config.armed) throw new Error("not before the restart");
      await claw.runs.notify("jobs", payload.news);
      await claw.runs.start({ session: "jobs", message: "wake up", key: name });
    }`;
    const remind = "await claw.alarms.set('tea', Date.now(), { news: 'The kettle boiled' }); return 'set';";
    const plugins = [pluginFiles("timer", { remind }, { permissions: { alarms: true, runs: true }, extra })];
    const { client, gateway, home, model } = await scenario({ plugins });
    expect((await client.say(call("remind"))).text).toBe("set");
    await gateway.stop("SIGKILL");

    await home.arrange(["config", "set", "plugins.entries.timer.config.armed", "true"]);
    await home.start();
    await expect
      .poll(() => home.query("SELECT status, lane FROM runs WHERE sender = 'plugin:timer'"))
      .toEqual([{ status: "ok", lane: "cron" }]);
    expect(JSON.stringify(model.requests.at(-1).messages)).toMatch(
      /System event from plugin:timer.*The kettle boiled.*wake up/,
    );
    await expect.poll(() => home.query("SELECT * FROM alarms")).toEqual([]);
  });
});
