import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { WebSocketServer } from "ws";
import { startInternet } from "../stand-ins/internet.ts";
import { containerPlugin, containerScenario, runner } from "../support/container-plugins.ts";
import { ENGINE_TIMEOUT } from "../support/docker.ts";
import { ROOT } from "../support/gateway.ts";
import { BACKENDS, testOnce } from "../support/sandbox-backends.ts";
import { call, pluginFiles } from "../support/scenario.ts";
import { tempFolder } from "../support/temp.ts";

const KEY = "tides-key-5f3a9c1e7b";
const example = (name) => readFileSync(join(ROOT, "test", "fixtures", "tides", name), "utf8");
const manifest = JSON.parse(example("openclaw.plugin.json"));
const TIDES = { "openclaw.plugin.json": { ...manifest, runtime: "container" }, "index.ts": example("index.ts") };

const ADDON = readFileSync(join(ROOT, "node_modules", "better-sqlite3", "prebuilds", `linux-${process.arch}.node`));

function withEntry(id, main, files) {
  const declared = containerPlugin(id, { [`${id}_load`]: "" }, { manifest: { main } })["openclaw.plugin.json"];
  return { "openclaw.plugin.json": declared, ...files };
}

describe.each(BACKENDS)("on $name", (backend) => {
  const it = test.skipIf(backend.isMissing);
  const itOnce = testOnce(backend);
  beforeAll(() => backend.isMissing || backend.settings(), ENGINE_TIMEOUT);

  itOnce(
    "the example works, and each way out passes the proxy, where an ungranted host waits for the owner",
    async () => {
      const internet = await startInternet({
        "api.tides.example": ({ url, headers }, response) =>
          response.end(headers.authorization === `Bearer ${KEY}` ? `High water at ${url}` : "Who are you?"),
        "harbour.example": (_, response) => response.end("harbour"),
        "other.example": (_, response) => response.end("other"),
      });
      onTestFinished(() => internet.close());
      new WebSocketServer({ server: internet.server }).on("connection", (socket) => socket.send("ahoy"));
      const { home, use, run, question, answer } = await containerScenario(backend, {
        env: internet.env,
        // The flow policy would ask before one plugin is given a conversation that holds another's account.
        config: { security: { flow: "off" } },
        plugins: [TIDES, runner("sailor", { permissions: { net: ["harbour.example"] } })],
      });
      expect(await use("tide_table", { harbour: "a" })).toContain("claw secrets set TIDES_KEY --for plugin:tides");
      await home.arrange(["secrets", "set", "TIDES_KEY", "--for", "plugin:tides"], { input: KEY });
      expect(await use("tide_table", { harbour: "St Ives" })).toBe("High water at /v1/St%20Ives");

      const get = (host) => `return (await fetch("https://${host}/")).text()`;
      const connect = (host) => `const socket = await claw.connect({ host: "${host}", port: 443, tls: true });
      await socket.writable.getWriter().write(Buffer.from("GET / HTTP/1.0\\r\\n\\r\\n"));
      return text(socket.readable)`;
      const ways = {
        fetch: get("harbour.example"),
        https: 'return text((await once(https.get("https://harbour.example/"), "response"))[0])',
        child: 'return child.execSync("curl -sS https://harbour.example/").toString()',
        connect: connect("harbour.example"),
      };
      for (const [way, body] of Object.entries(ways)) expect(await run("sailor", body), way).toMatch(/harbour$/);
      const listen = 'return (await once(new WebSocket("wss://harbour.example/"), "message"))[0].data';
      expect(await run("sailor", listen)).toBe("ahoy");

      async function answered(body, decision) {
        const result = run("sailor", body);
        const asked = await question();
        expect(asked).toMatchObject({ principal: "plugin:sailor", summary: expect.stringContaining("other.example") });
        await answer(asked, decision);
        return result;
      }
      const remedy = "claw grants add plugin:sailor --net other.example";
      expect(await answered(get("other.example"), "deny")).toContain(remedy);
      expect(await answered(connect("other.example"), "deny")).toContain(remedy);
      expect(internet.tunnels.map(({ target }) => target)).not.toContain("other.example:443");
      expect(await answered(get("other.example"), "allow-once")).toBe("other");
      // Asked anew, although the process kept its connection.
      expect(await answered(get("other.example"), "allow-always")).toBe("other");
      expect(await run("sailor", get("other.example"))).toBe("other");
      await home.arrange(["grants", "revoke", "plugin:sailor", "--net", "other.example"]);
      expect(await answered(get("other.example"), "deny")).toContain(remedy);
    },
  );

  it("TypeScript, ESM and CommonJS entries load with their packages, and what they print goes to the log", async () => {
    const plugins = [
      withEntry("typed", "src/index.ts", {
        "package.json": { type: "commonjs", dependencies: { chart: "1.0.0" } },
        "src/index.ts": `import { defineExtension, Claw } from "claw/sdk";
          import chart, { depth } from "chart";
          import { Tide, here } from "./lib/tide.js";
          import { old } from "./lib/old";
          import data from "../data.json";
          await Promise.resolve();
          export default defineExtension((claw: Claw) => ({ tools: { typed_load() {
            console.log("by console"); process.stdout.write("by stdout\\n");
            process.getBuiltinModule("child_process").execSync("echo by child", { stdio: "inherit" });
            return [claw.id, Tide.High, here, old, data.port, chart.title, depth].join();
          } } }));`,
        "src/lib/tide.ts":
          'export enum Tide { High = "high" }; export const here = import.meta.dirname.slice(-7, -3) + __dirname.slice(-3);',
        "src/lib/old.cjs": "exports.old = __dirname.slice(-3);",
        "src/lib/old.ts": 'export { old } from "./old.cjs";',
        "data.json": { port: "Looe" },
        "node_modules/chart/index.js": `exports.title = require("fs").readFileSync(__dirname + "/title.txt", "utf8");
          exports.depth = typeof require("./addon.node").Database;`,
        "node_modules/chart/title.txt": "Chart",
        "node_modules/chart/addon.node": ADDON,
      }),
      withEntry("modern", "index.js", {
        "index.js": `import { ClawError } from "claw/sdk";
          export default () => ({ tools: { modern_load() { throw new ClawError("NO", "It is shut", "Knock"); } } });`,
      }),
      withEntry("classic", "index.js", {
        "index.js": `const { defineExtension } = require("claw/sdk");
          try { require("absent"); } catch {}
          const { name } = require("./name"), { size } = require("./size.json");
          module.exports = defineExtension(() => ({ tools: { classic_load: () => name + size + typeof require("./a.node").Database } }));`,
        "name.js": 'exports.name = require("node:path").basename(__filename);',
        "size.json": { size: "-" },
        "a.node": ADDON,
      }),
    ];
    const { use, gateway } = await containerScenario(backend, { plugins });
    expect(await use("typed_load")).toBe("typed,high,src/lib,lib,Looe,Chart,function");
    expect(await use("modern_load")).toBe("Error: It is shut. Knock");
    expect(await use("classic_load")).toBe("name.js-function");
    for (const way of ["console", "stdout", "child"])
      await expect.poll(gateway.output).toContain(`[plugin:typed] by ${way}`);
  });

  // How each backend mounts that view is in hostile/container-workspace.test.ts.
  itOnce(
    "it sees the caller's workspace as a third party while it is granted, and its home lasts until it is uninstalled",
    async () => {
      const starter = pluginFiles(
        "starter",
        { start: `return (await claw.runs.wait(await call.startRun({ session: "s", message: args.message }))).text;` },
        { permissions: { runs: true, workspace: "ro", packages: true } },
      );
      const { home, use, run, file } = await containerScenario(backend, {
        config: { agents: { list: [{ id: "main" }, { id: "second" }] } },
        files: {
          "workspace/notes/a.txt": "first",
          "workspace/MEMORY.md": "private",
          "workspace-second/b.txt": "second",
        },
        plugins: [runner("scribe", { permissions: { workspace: "rw" } }), starter],
      });
      const read = (path) => `return fs.readFileSync(${JSON.stringify(path)}, "utf8")`;
      const write = (path) => `fs.writeFileSync(${JSON.stringify(path)}, "written"); return "done"`;
      expect(await run("scribe", `state.warm = true; ${read(file("notes/a.txt"))}`)).toBe("first");
      expect(await run("scribe", read(file("MEMORY.md")))).toContain("ENOENT");
      expect(await run("scribe", write(file("top.txt")))).toBe("done");
      expect(readFileSync(file("top.txt"), "utf8")).toBe("written");
      expect(await run("scribe", write(file("MEMORY.md")))).toContain('"MEMORY.md" was not kept');
      expect(home.read("workspace/MEMORY.md")).toBe("private");
      expect(await run("scribe", 'return Buffer.from(await call.workspace.read("top.txt")) + state.warm')).toBe(
        "writtentrue",
      );
      await run("scribe", `fs.mkdirSync("${file("made")}"); ${write(file("made/b.txt"))}`);
      expect(home.read("workspace/made/b.txt")).toBe("written");
      await run("scribe", 'fs.writeFileSync(process.env.HOME + "/kept", "kept")');
      mkdirSync(file("later"));
      writeFileSync(file("later/c.txt"), "later");
      expect(await run("scribe", read(file("later/c.txt")))).toBe("later");

      expect(await run("scribe", read(join(home.path, "workspace-second/b.txt")), "agent:second:main")).toBe("second");
      expect(await run("scribe", read(file("notes/a.txt")), "agent:second:main")).toContain("ENOENT");
      const capped = (body) => use("start", { message: call("tool_call", { id: "scribe_run", args: { body } }) });
      expect(await capped(read(file("notes/a.txt")))).toBe("first");
      expect(await capped(write(file("notes/a.txt")))).toContain("EROFS");

      await home.arrange(["grants", "revoke", "plugin:scribe", "--workspace", "rw"]);
      expect(await run("scribe", read(file("notes/a.txt")))).toContain("ENOENT");
      // Those that had it mounted end without being called.
      await expect.poll(() => readdirSync(join(home.path, "sandboxes/running"))).toHaveLength(1);
      expect(await run("scribe", 'return fs.readFileSync(process.env.HOME + "/kept", "utf8")')).toBe("kept");
      expect((await home.warm(["plugins", "uninstall", "scribe"])).code).toBe(0);
      expect(readdirSync(join(home.path, "sandboxes/homes"))).toEqual([]);
    },
  );
});

test("with no backend it is refused with the way to get one, however often, and isolates still work", async () => {
  const host = `unix://${join(tempFolder(), "absent.sock")}`;
  const { run, use } = await containerScenario(
    { settings: async () => ({ backend: "docker", docker: { host } }) },
    { plugins: [runner("boxed"), pluginFiles("plain", { ping: 'return "pong";' })] },
  );
  for (let round = 0; round < 4; round++) {
    expect(await run("boxed", "return 1")).toMatch(/"boxed" cannot run: No container can be started[\s\S]*[Ii]nstall/);
  }
  expect(await use("ping")).toBe("pong");
});

test("one that is loaded in place from the workspace cannot change its own code, and its alarms ring", async () => {
  const options = {
    permissions: { workspace: "rw", alarms: true },
    extra: "onAlarm: (_, path) => fs.writeFileSync(path, 'rung')",
  };
  const files = Object.entries(runner("local", options)).map(([name, text]) => [
    `workspace/.openclaw/extensions/local/${name}`,
    text,
  ]);
  const { home, run, file } = await containerScenario(BACKENDS[0], { files: Object.fromEntries(files) });
  expect((await home.warm(["plugins", "enable", "local", "--yes"])).code).toBe(0);
  expect(await run("local", 'fs.writeFileSync("index.ts", "")')).toContain("EROFS");
  expect(await run("local", `await claw.alarms.set("a", Date.now(), "${file("bell.txt")}")`)).toBe("Done");
  await expect.poll(() => home.read("workspace/bell.txt")).toBe("rung");
});
