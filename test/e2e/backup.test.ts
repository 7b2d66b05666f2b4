import * as fs from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import Sqlite from "better-sqlite3";
import fc from "fast-check";
import { create, WriteEntry } from "tar";
import { describe, expect, test } from "vitest";
import { Tally } from "../../clients/cli/backup/format.ts";
import { planBackup } from "../../clients/cli/backup/plan.ts";
import { restoreBackup } from "../../clients/cli/backup/restore.ts";
import { writeBackup } from "../../clients/cli/backup/write.ts";
import { Database } from "../../core/state/database.ts";
import { MIGRATIONS } from "../../core/state/migrations.ts";
import { createHome } from "../support/gateway.ts";
import { call, install, obedient, pluginFiles, testModel } from "../support/scenario.ts";
import { tempFolder, writeFiles } from "../support/temp.ts";

async function json(home, ...args) {
  const { code, stdout, stderr } = await home.warm([...args, "--json"]);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** Each `add` puts a row in two tables in one transaction, so a torn copy would show. */
const ledger = (id) =>
  pluginFiles(
    id,
    {
      [`${id}_add`]: `await claw.database.batch(["a", "b"].flatMap((table) => [
        { sql: "CREATE TABLE IF NOT EXISTS " + table + " (x)" }, { sql: "INSERT INTO " + table + " VALUES (randomblob(9000))" }]));
        await claw.storage.set("seen", "yes"); return "added";`,
      [`${id}_count`]: `const [row] = await claw.database.all("SELECT (SELECT count(*) FROM a) AS a, (SELECT count(*) FROM b) AS b");
        return JSON.stringify({ ...row, seen: await claw.storage.get("seen") });`,
    },
    { permissions: { storage: true } },
  );
const use = (id) => call("tool_call", { id, args: {} });

test("a backup taken under load restores whole into a new home at another path", async () => {
  const model = await testModel({ respond: obedient, key: "sk-stored-0123456789" });
  const outside = tempFolder({
    "notes/plan.md": "the plan",
    "skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies\n---\nTidy.",
  });
  fs.symlinkSync(join(outside, "notes"), join(outside, "latest"));
  const server = { command: "node", args: [join(outside, "server.js")], enabled: false };
  const config = { agents: { defaults: { workspace: outside } }, mcp: { servers: { notes: server } } };
  const old = createHome({ model, config });
  await old.arrange(["models", "auth", "add", "--provider", "test"], { input: "sk-stored-0123456789" });
  await install(old, ledger("installed"));
  // One that only lies in a folder has that folder's path for its source, as has the skill.
  writeFiles(join(old.path, "extensions", "loose"), ledger("loose"));
  await old.arrange(["plugins", "enable", "loose", "--yes"]);
  for (const principal of ["skill:tidy", "mcp:notes"])
    await old.arrange(["grants", "add", principal, "--net", "tidy.example"]);
  const gateway = await old.start();
  await old.arrange(["cron", "add", "--name", "tea", "--cron", "0 16 * * *", "--message", "Tea"]);
  const client = await gateway.connect();
  const answered = [];
  let isLoaded = true;
  const load = async (id) => {
    while (isLoaded) answered.push([id, (await client.say(use(`${id}_add`), id)).text]);
  };
  const loads = Promise.all([load("installed"), load("loose")]);
  const turnsOf = (id) => answered.filter(([each, text]) => each === id && text.includes("added")).length;
  await expect.poll(() => Math.min(turnsOf("installed"), turnsOf("loose"))).toBeGreaterThan(1);

  const before = { installed: turnsOf("installed"), loose: turnsOf("loose") };
  const { archivePath } = await json(old, "backup", "create", "--verify");
  isLoaded = false;
  await loads;
  expect(fs.statSync(archivePath).mode & 0o777).toBe(0o600);
  const grants = await json(old, "grants", "list");
  expect((await old.warm(["backup", "restore", archivePath, "--force"])).stderr).toContain("claw gateway stop");
  await gateway.stop();
  for (const folder of [old.path, outside]) fs.rmSync(folder, { recursive: true });

  const home = createHome();
  expect(await json(home, "backup", "restore", archivePath)).toMatchObject({ warnings: [] });
  expect(fs.existsSync(outside)).toBe(false);
  const moved = join(home.path, "workspace-main");
  expect(fs.readFileSync(join(moved, "latest", "plan.md"), "utf8")).toBe("the plan");
  const withoutSources = (list) => JSON.stringify(list, (key, value) => (key === "source" ? undefined : value));
  expect(withoutSources(grants).match(/tidy\.example/g).length).toBeGreaterThan(1);
  expect(withoutSources(await json(home, "grants", "list"))).toBe(withoutSources(grants));
  const again = await home.start();
  expect(again.token).toBe(gateway.token);
  const owner = await again.connect();
  for (const id of ["installed", "loose"]) {
    const { a, b, seen } = JSON.parse(/\{.*\}/.exec((await owner.say(use(`${id}_count`), id)).text)[0]);
    expect({ b, seen }).toEqual({ b: a, seen: "yes" });
    expect(a).toBeGreaterThanOrEqual(before[id]);
    expect((await owner.history(id)).length).toBeGreaterThan(4 * before[id]);
  }
  expect((await owner.say(call("read", { path: "notes/plan.md" }))).text).toContain("the plan");
  expect((await json(home, "cron", "list")).jobs).toMatchObject([{ name: "tea" }]);
  await home.arrange(["audit", "verify"]);
});

describe("a home in use", () => {
  test("is replaced only with --force, and what was there is kept", async () => {
    const home = createHome({
      config: { gateway: { port: 1111 } },
      files: { "workspace/a.md": "then", "mine.txt": "x", "Backups/old.zip": "x" },
    });
    await home.arrange(["status"]);
    const { archivePath, elsewhere } = await json(home, "backup", "create", "--output", "~/saved/");
    expect(elsewhere).toEqual([join(home.path, "Backups")]);
    writeFiles(home.path, { "workspace/a.md": "now", "later.txt": "later" });
    expect((await home.warm(["backup", "restore", archivePath])).stderr).toMatch(/nothing was restored.*--force/);
    const { movedAside } = await json(home, "backup", "restore", archivePath, "--force");
    expect([home.read("workspace/a.md"), home.read("later.txt")]).toEqual(["then", "later"]);
    expect(fs.readFileSync(join(movedAside, "workspace", "a.md"), "utf8")).toBe("now");

    const others = tempFolder({ "thesis.txt": "mine" });
    expect((await home.warm(["backup", "restore", archivePath, "--force", "--target", others])).code).toBe(1);
    expect(fs.readdirSync(others)).toEqual(["thesis.txt"]);
    for (const [output, why] of [
      [archivePath, "exists already"],
      [join(home.workspace, "b.tgz"), "inside"],
    ])
      expect((await home.warm(["backup", "create", "--output", output])).stderr).toContain(why);

    const lean = await json(home, "backup", "create", "--no-include-workspace");
    writeFiles(home.path, { "workspace/a.md": "newest" });
    await json(home, "backup", "restore", lean.archivePath, "--force");
    expect(home.read("workspace/a.md")).toBe("newest");
  });

  test("is copied before a migration, and an older claw is told how to go back to that copy", async () => {
    const home = createHome();
    const file = join(home.path, "claw.sqlite");
    const before = new Database(file);
    before.run("INSERT INTO skill_claims VALUES ('kept', 'x')");
    new Database(file, [...MIGRATIONS, "DELETE FROM skill_claims"]).close();
    before.close();
    const { code, stderr } = await home.warm(["status"]);
    expect([code, stderr]).toEqual([1, expect.stringContaining("is from a newer claw")]);
    const [, ...remedy] = /`(claw backup restore .*)`/.exec(stderr)[1].split(" ");
    expect(fs.statSync(remedy.at(-1)).mode & 0o777).toBe(0o600);
    await home.arrange(remedy);
    await home.arrange(["status"]);
    expect(home.query("SELECT name FROM skill_claims WHERE holder = 'x'")).toEqual([{ name: "kept" }]);
  });

  test("takes a bare database with what its journal holds, but not another program's", async () => {
    const base = tempFolder();
    const db = new Database(join(base, "claw.sqlite"));
    db.run("INSERT INTO skill_claims VALUES ('latest', 'x')");
    const home = createHome();
    await restoreBackup(join(base, "claw.sqlite"), home.path, false, {}).finally(() => db.close());
    new Sqlite(join(base, "other.sqlite")).exec("CREATE TABLE sessions (x)").close();
    await expect(restoreBackup(join(base, "other.sqlite"), home.path, true, {})).rejects.toThrow(/not claw's/);
    expect(home.query("SELECT name FROM skill_claims")).toEqual([{ name: "latest" }]);
  });

  test("is not migrated if it cannot be copied first", () => {
    const file = join(tempFolder({ backups: "a file in the folder's place" }), "claw.sqlite");
    new Database(file).close();
    expect(() => new Database(file, [...MIGRATIONS, "CREATE TABLE more (x)"])).toThrow(/was not upgraded/);
    new Database(file).close();
  });
});

describe("an archive is refused, and nothing is written,", () => {
  const MANIFEST = {
    clawBackup: 1,
    version: "1",
    createdAt: "",
    scope: "all",
    moves: [],
    settings: [],
    instances: {},
    elsewhere: [],
  };

  /** With a right digest, as its maker can compute one. */
  async function forge(entries, manifest = {}) {
    const tally = new Tally();
    const all = [[{ path: "manifest.json" }, JSON.stringify({ ...MANIFEST, ...manifest })], ...entries].map(
      ([data, body]) => {
        const entry = new WriteEntry({ mode: 0o644, ...data }, body);
        tally.begin(entry);
        if (body) tally.add(Buffer.from(body));
        return entry;
      },
    );
    const file = join(tempFolder(), "forged.tar.gz");
    await create({ file, gzip: true, preservePaths: true }, [
      ...all,
      new WriteEntry({ path: "digest.txt" }, tally.digest()),
    ]);
    return file;
  }
  const folder = [{ path: "home/workspace/", type: "Directory" }];
  const link = (path, linkpath, type = "SymbolicLink") => [{ path, linkpath, type }];
  const newer = () => new Sqlite().exec("PRAGMA user_version = 999").serialize();

  test.each([
    ["with a path that climbs", () => [[{ path: "home/../../planted" }, "x"]], /outside the home/],
    ["with a whole path", (base) => [[{ path: `${base}/planted` }, "x"]], /outside the home/],
    [
      "with a file behind a link",
      (base) => [folder, link("home/workspace/l", base), [{ path: "home/workspace/l/planted" }, "x"]],
      /not in a folder/,
    ],
    [
      "with a file over a link",
      (base) => [folder, link("home/workspace/l", `${base}/planted`), [{ path: "home/workspace/l" }, "x"]],
      /twice/,
    ],
    ["with a link for its config", (base) => [link("home/openclaw.json", `${base}/planted`)], /no place/],
    ["with a hard link", (base) => [folder, link("home/workspace/h", `${base}/planted`, "Link")], /hard link/],
    ["with a damaged database", () => [[{ path: "home/claw.sqlite" }, "x".repeat(4096)]], /database is damaged/],
    ["with a newer database", () => [[{ path: "home/claw.sqlite" }, newer()]], /newer claw/],
  ])("%s", async (_, entries, why) => {
    const base = tempFolder();
    await expect(restoreBackup(await forge(entries(base)), join(base, "home"), false, {})).rejects.toThrow(why);
    expect(fs.readdirSync(base)).toEqual([]);
  });

  test("with a manifest that points outside; and one that includes another's config cannot change that", async () => {
    const base = tempFolder({ "theirs.json": '{ "workspace": "/theirs" }' });
    const target = join(base, "home");
    const config = JSON.stringify({ agents: { defaults: { $include: join(base, "theirs.json") } } });
    const restore = async (to) => {
      const settings = [{ key: ["agents", "defaults", "workspace"], to }];
      return restoreBackup(await forge([[{ path: "home/openclaw.json" }, config]], { settings }), target, false, {});
    };
    await expect(restore("../planted")).rejects.toThrow(/outside the home/);
    expect((await restore("workspace")).warnings).toEqual([expect.stringContaining("Set agents.defaults.workspace")]);
    expect(fs.readFileSync(join(base, "theirs.json"), "utf8")).toBe('{ "workspace": "/theirs" }');
  });

  test("when it is cut short, has a changed byte, or was packed again with a changed file", async () => {
    const odd = `workspace/杭州 ${"n".repeat(120)}\\\n.md`;
    const home = createHome({ config: {}, files: { [odd]: "the original", "workspace/empty": "" } });
    const base = tempFolder();
    const file = join(base, "b.tar.gz");
    await writeBackup(planBackup(home.env, "all"), file);
    const whole = fs.readFileSync(file);
    const hasSameContent = (bytes) => {
      try {
        return gunzipSync(bytes).equals(gunzipSync(whole));
      } catch {
        return false;
      }
    };
    const restore = (bytes) => {
      fs.writeFileSync(file, bytes);
      return restoreBackup(file, join(base, "home"), false, {});
    };
    const damaged = fc.asyncProperty(fc.nat(whole.length - 1), fc.boolean(), async (at, isCut) => {
      const bytes = isCut ? whole.subarray(0, at) : whole.with(at, whole[at] ^ 0xff);
      // Some bytes of gzip, such as its time, mean nothing.
      fc.pre(!hasSameContent(bytes));
      await expect(restore(bytes)).rejects.toMatchObject({ code: "BACKUP_REFUSED" });
    });
    await fc.assert(damaged, {
      seed: 12,
      numRuns: 15,
      examples: [
        [whole.length - 6, false],
        [whole.length - 2, true],
      ],
    });
    const edited = gunzipSync(whole).toString("latin1").replace("the original", "the forgery!");
    await expect(restore(gzipSync(Buffer.from(edited, "latin1")))).rejects.toThrow(/not those that it was made with/);
    expect(fs.readdirSync(base)).toEqual(["b.tar.gz"]);
    await restore(whole);
    expect(fs.readFileSync(join(base, "home", odd), "utf8")).toBe("the original");
  });
});
