// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the config's own syntax for variables
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ConfigSchema } from "../../../../core/state/config/schema.ts";
import { INSTALL_ROOT } from "../../../../core/state/paths.ts";
import { tempFolder, writeFiles } from "../../../support/temp.ts";
import { home } from "./home.ts";

const published = () => JSON.parse(readFileSync(join(INSTALL_ROOT, "openclaw.schema.json"), "utf8"));

describe("the schema", () => {
  test("openclaw.schema.json is what `node scripts/schema.ts` writes", () => {
    expect(published()).toEqual({ $schema: "http://json-schema.org/draft-07/schema#", ...ConfigSchema });
  });

  test("a strict validator takes it, and accepts an empty config, the defaults and unknown keys", () => {
    const check = new Ajv({ allowUnionTypes: true }).compile(published());
    for (const good of [{}, home().read().loaded.config, { gateway: { later: 1 } }]) expect(check(good)).toBe(true);
    expect(check({ gateway: { port: "x" } })).toBe(false);
  });
});

describe("reading", () => {
  test.each([undefined, "", "\ufeff// nothing yet\r\n", "{}"])("%j gives the defaults", (text) => {
    const { config, warnings } = home(text).open().current();
    expect(warnings).toEqual([]);
    expect(config).toMatchObject({
      gateway: { port: 18789, bind: "loopback", auth: { rateLimit: { maxAttempts: 10, exemptLoopback: false } } },
      agents: { list: [], defaults: { timeoutSeconds: 600, subagents: { maxConcurrent: 8 } } },
      tools: { profile: "full", deny: [] },
      plugins: { slots: { memory: "memory-core" } },
    });
  });

  test("each of JSON5's additions is read as its specification says", () => {
    const text = `\ufeff/* a */{meta:{a:0x1F,b:+.5,c:5.,d:-Infinity,e:'it\\'s "x"',f:"one \\\r\ntwo",ü$_:'\\x41\\u00e9\\v',g:[1,],},}//z`;
    const meta = { a: 31, b: 0.5, c: 5, d: -Infinity, e: `it's "x"`, f: "one two", ü$_: "Aé\v", g: [1] };
    expect(home(text).read().loaded.config.meta).toEqual(meta);
  });

  test("letter case and OpenClaw's other names for a choice give the usual value", () => {
    const { config } = home({ gateway: { bind: " LAN" }, logging: { level: "trace" } })
      .open()
      .current();
    expect([config.gateway.bind, config.logging.level]).toEqual(["lan", "debug"]);
  });

  test.each([
    [
      "{\n gateway: {\n  port: 'x' } }",
      ":3: gateway.port must be a whole number. Change it, or remove it to get 18789",
    ],
    ["{gateway:{trustedProxies:['::1','10.0.0.0/8','localhost']}}", "trustedProxies[2] is not an IP address"],
    ["{gateway:{port:NaN}}", "gateway.port must be a whole number"],
    ["{gateway:{bind:'lopback'}}", 'Did you mean "loopback"?'],
    ["{gateway:{auth:{token:{source:'env'}}}}", ":1: gateway.auth.token.id is missing"],
    ["{agents:{list:[\n{id:'a'},\n{id:'A'}]}}", ":3: agents.list[1].id is the id of an earlier agent"],
    ["{agents:{defaults:{heartbeat:{every:'x'}}}}", "heartbeat.every is not in the form that this key takes"],
    ["{agents:{entries:{'../x':{}}}}", 'agents.entries["../x"] is not a valid name'],
    ["{agents:{defaults:{userTimezone:'Mars/Olympus'}}}", "userTimezone is not a time zone"],
    ["{models:{providers:{a:{baseUrl:'localhost:1'}}}}", "models.providers.a.baseUrl must be an http or https"],
    ["{models:{providers:{a:{baseUrl:'${URL}'}}}}", "baseUrl needs URL, which is not set"],
    ["{\r\n a: 1\r\n b: 2 }", ":3: is not valid JSON5 at column 2. Look just before that place for a missing comma"],
    ["{\n a: “x” }", ":2: is not valid JSON5 at column 5. Replace the typographic quotes"],
    ["{\n\n a:", ":3: is not valid JSON5: it ends too soon"],
    ["{gateway:{port:'80'}}", "must be a whole number. Remove its quotes"],
    ["```json\n{}\n```", "leave out Markdown's fences"],
    ["[]", "must hold an object"],
  ])("%j is refused with its place and cause", (text, message) => {
    expect(home(text).errors()).toEqual([expect.stringContaining(message)]);
  });

  test("a file that is too large, too deep, not UTF-8 or a pipe is refused with the cause", () => {
    expect(home(`{}${" ".repeat(1 << 20)}`).errors()[0]).toContain("larger than 1 MiB");
    expect(home(`{a:${"[".repeat(70)}${"]".repeat(70)}}`).errors()[0]).toContain("deeper than 64");
    expect(home("[".repeat(500_000)).errors()[0]).toContain("nested levels");
    expect(home(Buffer.from("\ufeff{}", "utf16le")).errors()[0]).toContain("Save it as UTF-8");
    const piped = home();
    execFileSync("mkfifo", [piped.paths.config]);
    expect(piped.errors()[0]).toContain("not a regular file");
  });

  test("unknown keys are kept: a typo gets its near miss, and OpenClaw's share one warning", () => {
    const { read, warnings } = home("{gateway:{prot:1,push:{}},\ndiscovery:{x:{y:2}},\ntools:{also_allow:[]}}");
    expect(warnings()).toEqual([
      'openclaw.json:1: gateway.prot is not a known key, and has no effect. Did you mean "port"?',
      'openclaw.json:3: tools.also_allow is not a known key, and has no effect. Did you mean "alsoAllow"?',
      "openclaw.json: holds keys that are kept but not used by this version: gateway.push, discovery",
    ]);
    expect(read().loaded.config).toMatchObject({ gateway: { prot: 1 }, discovery: { x: { y: 2 } } });
  });

  test("OpenClaw's keys for one agent's tools are not taken for typos", () => {
    const { warnings } = home("{agents:{entries:{a:{tools:{toolsBySender:{},codeMode:{},swarm:{},github:{}}}}}}");
    expect(warnings()).toEqual([expect.stringContaining("kept but not used")]);
  });

  test("OpenClaw's other values for channels, queues and skills are taken", () => {
    const chat = { allowBots: "mentions", replyToMode: "batched", groupPolicy: "allowall", historyLimit: 1000 };
    const written = {
      channels: { chat },
      messages: { queue: { mode: "steer+backlog" } },
      skills: { load: { watch: true } },
    };
    const { read, warnings, errors } = home(JSON.stringify(written));
    expect(errors()).toEqual([]);
    expect(warnings()).toEqual([expect.stringContaining("kept but not used by this version: skills.load.watch")]);
    expect(read().loaded.config).toMatchObject({
      channels: { chat: { ...chat, replyToMode: "first", groupPolicy: "open" } },
      messages: { queue: { mode: "steer-backlog" } },
    });
  });

  test("__proto__ sets nothing, and a repeated key takes its last value, each with a warning", () => {
    const { read, warnings } = home(`{tools:{"__proto__":{profile:"minimal"}},gateway:{port:1,port:2}}`);
    expect(read().loaded.config).toMatchObject({ tools: { profile: "full" }, gateway: { port: 2 } });
    expect(warnings()).toEqual([expect.stringContaining("not allowed"), expect.stringContaining("written twice")]);
  });

  test("agents.entries folds into agents.list and wins, and each key is located where it was written", () => {
    const { config, locate } = home(
      "{agents:{\nlist:[{id:'Main',name:'Old',model:'a/b'}],\nentries:{main:{name:'New'},\nwork:{model:'c/d'}}}}",
    ).read().loaded;
    expect(config.agents.list).toEqual([
      { id: "main", name: "New", model: "a/b" },
      { id: "work", model: "c/d" },
    ]);
    const line = (...path) => locate(["agents", "list", ...path])?.line;
    expect([line(0, "model"), line(0, "name"), line(1, "model"), line(1, "name")]).toEqual([2, 3, 4, undefined]);
  });

  test("any value at a known key gets the published schema's verdict or a stricter one, and nothing throws", () => {
    const check = new Ajv({ allowUnionTypes: true }).compile(published());
    const keys = `agents agents.list agents.entries agents.defaults.model agents.defaults.workspace env env.vars tools
      models.providers models.providers.a.models gateway.auth.token gateway.port secrets.providers plugins.entries.a`;
    const { cwd, write, read } = home();
    const verdict = (key, value) => {
      const config = key.split(".").reduceRight((inner, name) => ({ [name]: inner }), value);
      write(config);
      if (read().errors.length === 0) expect(check(config)).toBe(true);
    };
    writeFiles(cwd, { ".env": "A=1" });
    fc.assert(fc.property(fc.constantFrom(...keys.split(/\s+/)), fc.jsonValue({ maxDepth: 2 }), verdict), {
      seed: 1,
      numRuns: 200,
    });
  });
});

describe("variables", () => {
  test("the process wins, then ./.env, then the home's, then the env block, and process.env is untouched", () => {
    const config = { env: { A: "4", vars: { C: "4", D: "4${A}" } }, meta: { all: "${A} ${B} ${C} ${D}" } };
    const { cwd, root, read } = home(config, { ".env": "\ufeffC=3\r\nexport B=3\r\n" }, { A: "1" });
    writeFiles(cwd, { ".env": "A=2\nB=2" });
    expect(read().loaded.config.meta.all).toBe("1 2 3 41");
    expect(read().loaded.files).toEqual([join(root, "openclaw.json"), join(root, ".env"), join(cwd, ".env")]);
    expect(process.env.D).toBeUndefined();
  });

  test("a value is substituted once and stays text, an escape is literal, and an unset one warns", () => {
    const config = { gateway: { port: "${PORT}" }, meta: { a: "${A}", b: "$${A}", c: "${NONE}", d: "${low}" } };
    const { read, warnings } = home(config, {}, { A: '"}$& ${PORT}', PORT: "81" });
    expect(read().loaded.config.meta).toEqual({ a: '"}$& ${PORT}', b: "${A}", c: "${NONE}", d: "${low}" });
    expect(read().loaded.config.gateway.port).toBe(81);
    expect(warnings()).toEqual([expect.stringContaining("meta.c needs NONE, which is not set")]);
  });

  test("./.env may give a key but cannot steer claw, which the home's .env can", () => {
    const lines = "OPENCLAW_GATEWAY_TOKEN=t\nhttps_proxy=p\nNODE_OPTIONS=o\nMY_API_KEY=k";
    const { cwd, read, warnings } = home({});
    writeFiles(cwd, { ".env": lines });
    expect(read().loaded.env).toEqual({ MY_API_KEY: "k" });
    expect(warnings()[0]).toContain("may not set");
    expect(Object.keys(home({}, { ".env": lines }).read().loaded.env)).toHaveLength(4);
  });

  test("./.env is ignored in a workspace, and silently when it is a folder", () => {
    const { cwd, read, write, warnings } = home({});
    writeFiles(cwd, { ".env": "A=1" });
    expect(read().loaded.env.A).toBe("1");
    write({ agents: { list: [{ id: "a", workspace: cwd }] } });
    expect(read().loaded.env.A).toBeUndefined();
    expect(warnings()[0]).toContain("lies in a workspace");
    const python = home({});
    mkdirSync(join(python.cwd, ".env"));
    expect(python.warnings()).toEqual([]);
  });
});

describe("$include", () => {
  test("objects merge, lists join, later files and siblings win, and paths start at the including file", () => {
    const { config } = home(
      { $include: ["parts/a.json5", "b.json5"], gateway: { port: 3 } },
      {
        "parts/a.json5": "{gateway:{port:1,bind:'lan'},tools:{profile:'coding',deny:{$include:'deny.json5'}}}",
        "parts/deny.json5": "['a']",
        "b.json5": "{gateway:{port:2},tools:{profile:'minimal',deny:['b']}}",
      },
    )
      .open()
      .current();
    expect(config).toMatchObject({
      gateway: { port: 3, bind: "lan" },
      tools: { profile: "minimal", deny: ["a", "b"] },
    });
  });

  test("an error in an included file names that file and line", () => {
    const { errors } = home({ gateway: { $include: "g.json5" } }, { "g.json5": "{\n\nport:-1}" });
    expect(errors()).toEqual([expect.stringMatching(/^g.json5:3: gateway.port must be >= 0/)]);
  });

  test("a path or link that leaves the folder or enters the workspace is refused, and a link inside works", () => {
    const outside = tempFolder({ "x.json": { gateway: { port: 1 } } });
    const { root, write, errors, read } = home({}, { "in.json": { gateway: { port: 2 } }, "workspace/w.json": {} });
    symlinkSync(join(outside, "x.json"), join(root, "out.json"));
    symlinkSync(outside, join(root, "folder"));
    symlinkSync("in.json", join(root, "link.json"));
    for (const name of [join(outside, "x.json"), "../x.json", "out.json", "folder/x.json", "workspace/w.json"]) {
      write({ $include: name });
      expect(errors()).toEqual([expect.stringMatching(/outside the config's folder|lies in the workspace/)]);
    }
    write({ $include: "link.json" });
    expect([errors(), read().loaded.config.gateway.port]).toEqual([[], 2]);
  });

  test("ten levels load; an eleventh, a cycle, a missing file and includes that multiply are refused", () => {
    const chain = (length, copies) =>
      Object.fromEntries(
        Array.from({ length }, (_, n) => [n, n + 1 < length ? { $include: Array(copies).fill(`${n + 1}`) } : {}]),
      );
    expect(home({ $include: "0" }, chain(10, 1)).errors()).toEqual([]);
    expect(home({ $include: "0" }, chain(11, 1)).errors()[0]).toContain("more than 10 includes deep");
    expect(home({ $include: "0" }, chain(10, 20)).errors()).toEqual([expect.stringContaining("number 257")]);
    expect(home({ $include: "a" }, { a: { $include: "openclaw.json" } }).errors()[0]).toContain("Break the cycle");
    expect(home({ $include: "a" }).errors()[0]).toContain("openclaw.json:2: $include names a, which does not exist");
  });
});
