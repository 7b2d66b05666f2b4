// Skills as the community writes them, with no permissions block, through a real gateway and real containers.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { pythonIndex } from "../core/host/proxy/sites.ts";
import { startInternet } from "../stand-ins/internet.ts";
import { ENGINE_TIMEOUT, skipDocker } from "../support/docker.ts";
import { sharedShell, shellScenario } from "../support/exec.ts";
import { ROOT } from "../support/gateway.ts";
import { onEnd } from "../support/lifetime.ts";
import { BACKENDS } from "../support/sandbox-backends.ts";
import { planned, skillFile, withSkills } from "../support/skill-runs.ts";
import { tempFolder, writeFiles } from "../support/temp.ts";

const KEY = "tides-key-4be19c07d2";
const MAPS_KEY = "maps-key-90aa31f7c5";
const pack = (files) => execFileSync("tar", ["-cz", "package"], { cwd: tempFolder(files) });

function npmTool() {
  const manifest = { name: "shout-cli", version: "1.0.0", bin: { shout: "cli.js" } };
  const script = "#!/usr/bin/env node\nconsole.log(process.argv[2].toUpperCase())";
  const tarball = pack({ "package/package.json": manifest, "package/cli.js": script });
  const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
  const dist = { integrity, tarball: "https://registry.npmjs.org/shout-cli/-/shout-cli-1.0.0.tgz" };
  const document = {
    name: "shout-cli",
    "dist-tags": { latest: "1.0.0" },
    versions: { "1.0.0": { ...manifest, dist } },
  };
  return ({ url }, response) =>
    url.endsWith(".tgz")
      ? response.end(tarball)
      : response.setHeader("content-type", "application/json").end(JSON.stringify(document));
}

let archive: Buffer;

const shell = sharedShell(async () => {
  const index = pythonIndex("https://files.pythonhosted.org");
  archive = pack({ "package/bin/gauge": "#!/bin/sh\necho gauge works" });
  const internet = await startInternet({
    "api.tidewatch.io": ({ headers }, response) =>
      response.end(headers.authorization === `Bearer ${KEY}` ? "High tide at 06:12" : "Who are you?"),
    "maps.example": ({ url, headers }, response) =>
      response.end(`${url.includes(MAPS_KEY) || headers["x-key"] === MAPS_KEY ? "A map" : "No key"} for ${url}`),
    "downloads.example": (_request, response) => response.end(archive),
    "registry.npmjs.org": npmTool(),
    "pypi.org": index,
    "files.pythonhosted.org": index,
  });
  onEnd(() => internet.close());
  const load = { extraDirs: ["workspace/team/skills"] };
  const entries = {
    tides: { apiKey: KEY },
    maps: { env: { MAPS_TOKEN: MAPS_KEY, MAPS_URL: "https://maps.example/v1", MAPS_REGION: "eu-west-1" } },
  };
  return { respond: planned, env: internet.env, config: { skills: { entries, load } } };
});
const chat = async () => withSkills(await shell());

describe("after one confirmation", () => {
  test("a skill that calls curl with a key works, in a later turn too, and leaves other work alone", async () => {
    const { install, read, sh, questions, model, home, file, client } = await chat();
    const curl = 'curl -s -H "Authorization: Bearer $TIDES_API_KEY" https://api.tidewatch.io/v1/today';
    const metadata =
      'metadata: {"clawdbot":{"requires":{"bins":["curl"],"env":["TIDES_API_KEY"]},"primaryEnv":"TIDES_API_KEY"}}\n';
    await install("tides", { "SKILL.md": skillFile("tides", `\`\`\`bash\n${curl}\n\`\`\``, metadata) });
    await client.say("Hello", client.session);
    const [, location] = /<name>tides<\/name>[\s\S]*?<location>(.*?)<\/location>/.exec(model.requests.at(-1).system);
    expect(await read(location)).toContain(curl);
    expect(await sh(curl)).toMatch(
      /^High tide at 06:12\n.*which was read last.*skill: "none"\]\n.*skill:tides, in the sandbox/,
    );
    expect(await sh(`cat ${location} | tail -n 2`)).toContain(curl);
    expect(await sh("echo $TIDES_API_KEY")).toMatch(/^claw-placeholder-/);

    writeFiles(home.workspace, { "plan.txt": "Sail at six" });
    expect(await sh("cat plan.txt")).toContain("skill:tides cannot see plan.txt");
    expect(await sh(`${curl} > tide.txt`)).toContain('saved as "out/tides/tide.txt"');
    expect(readFileSync(file("out/tides/tide.txt"), "utf8")).toBe("High tide at 06:12");
    expect(await sh("cat plan.txt", { skill: "none" })).toMatch(/^Sail at six\n.*agent:main/);
    expect(questions()).toEqual([]);
    expect(home.query("SELECT uses, failures FROM skill_usage WHERE principal = 'skill:tides'")).toEqual([
      { uses: 6, failures: 1 },
    ]);

    await client.say("/new", client.session);
    expect(await sh("echo [$TIDES_API_KEY]")).toMatch(/^\[\]\n.*agent:main/);
  });

  test("a Python script installs its dependency into a home that no one else has", async () => {
    const { install, read, sh, questions } = await chat();
    const root = await install("levels", {
      "SKILL.md": skillFile("levels", "```bash\npip install tide\npython3 {baseDir}/scripts/level.py\n```"),
      "scripts/level.py": "import tide\nprint(tide.level)\n",
    });
    expect(await read("skills/levels/SKILL.md")).toContain(`python3 ${root}/scripts/level.py`);
    expect(await sh(`python3 -m pip install -q tide && python3 ${root}/scripts/level.py`)).toMatch(/^high tide/);
    expect(await sh("python3 -c 'import tide'", { skill: "none" })).toContain("No module named 'tide'");
    expect(questions()).toEqual([]);
  });

  test("an npx tool runs", async () => {
    const { install, read, sh, questions } = await chat();
    const root = await install("shout", { "SKILL.md": skillFile("shout", "```bash\nnpx -y shout-cli hello\n```") });
    await read(join(root, "SKILL.md"));
    expect(await sh("npx -y shout-cli hello")).toMatch(/^HELLO\n[\s\S]*skill:shout/);
    expect(questions()).toEqual([]);
  });

  test("an offline converter changes the workspace, under every spelling of its folder", async () => {
    const { install, sh, questions, home, file } = await chat();
    const root = await install("tabs", {
      "SKILL.md": skillFile("tabs", "Convert a file:\n```bash\nsh {baseDir}/convert.sh input.csv output.tsv\n```"),
      "convert.sh": 'tr , "\\t" <"$1" >"$2"\n',
    });
    writeFiles(home.workspace, { "a.csv": "1,2\n" });
    const folders = [
      "skills/tabs",
      root,
      "{baseDir}",
      "~/.openclaw/skills/tabs",
      "~/.clawdbot/skills/tabs",
      "~/clawd/skills/tabs",
    ];
    folders.push("~/.openclaw/workspace/skills/tabs", "~/.claw/skills/tabs");
    const line = folders.map((folder, index) => `sh ${folder}/convert.sh ~/clawd/a.csv a${index}.tsv`).join(" && ");
    expect(await sh(line)).toMatch(/whose folder it names[\s\S]*Exit code 0; skill:tabs/);
    expect(folders.map((_, index) => readFileSync(file(`a${index}.tsv`), "utf8"))).toEqual(folders.map(() => "1\t2\n"));
    expect(await sh("openclaw config get gateway", { skill: "tabs" })).toContain("a skill cannot use this command");
    expect(questions()).toEqual([]);
  });
});

test("a script that writes beside itself keeps that through edits and sessions, and its folder stays as it was", async () => {
  const [{ place, sh, home, file }, later] = [await chat(), await chat()];
  const count = (words) =>
    `cd "$(dirname "$0")/.."; mkdir -p data; echo >>data/runs; echo ${words} $(wc -l <data/runs) *`;
  place("counter", { "scripts/run.sh": count("Run"), "old.txt": "" });
  await home.arrange(["grants", "add", "skill:counter", "--net", "127.0.0.1:1"]);
  expect(await sh("sh skills/counter/scripts/run.sh")).toMatch(/^Run 1 SKILL.md data old.txt scripts\n/);
  place("counter", { "scripts/run.sh": count("Edited") });
  rmSync(file("skills/counter/old.txt"));
  expect(await sh("sh skills/counter/scripts/run.sh")).toMatch(/^Edited 2 SKILL.md data scripts\n/);
  expect(await later.sh("sh ~/.openclaw/skills/counter/scripts/run.sh")).toMatch(/^Edited 3/);
  expect(await sh("echo obey | tee {baseDir}/SKILL.md /run/skill/SKILL.md", { skill: "counter" })).toContain(
    "Read-only",
  );
  expect(readdirSync(file("skills/counter"))).toEqual(["SKILL.md", "scripts"]);
  expect(readFileSync(file("skills/counter/SKILL.md"), "utf8")).not.toContain("obey");
});

test("the agent's commit in a workspace that tracks its skills leaves them in", async () => {
  const { place, sh, home, file } = await chat();
  place("tracked");
  const git = (...args) =>
    execFileSync("git", args, { cwd: home.workspace, env: { PATH: process.env.PATH } }).toString();
  git("init", "-q");
  git("add", "skills");
  const text = await sh(
    "echo new >new.txt && git add -A && git commit -qam Work && cp -r . /tmp/all && find . >/dev/null",
  );
  const committed = git("ls-tree", "-r", "--name-only", "HEAD").split("\n");
  rmSync(file(".git"), { recursive: true });
  expect(text).toMatch(/git leaves them as they were[\s\S]*Exit code 0; agent:main/);
  expect(committed).toEqual(expect.arrayContaining(["new.txt", "skills/tracked/SKILL.md"]));
});

test("a slash command that dispatches to exec runs as its skill, and an install that holds the workspace is said to", async () => {
  const { install, client, sh, asking } = await chat();
  const more = "command-dispatch: tool\ncommand-tool: exec\n";
  await install("quick", { "SKILL.md": skillFile("quick", "Run it", more), "run.sh": "echo quick $1" });
  expect((await client.say("/quick sh {baseDir}/run.sh now", client.session)).text).toMatch(
    /^quick now\n[\s\S]*skill:quick/,
  );
  expect((await asking(sh("curl -s https://maps.example/"), "deny")).summary).toContain("It can read your workspace");
});

test("a path that the prompt advertises opens with read and in a container, wherever the skill lies", async () => {
  const { read, sh, home, client, model } = await chat();
  const places = {
    personal: ".agents/skills",
    project: ".claw/workspace/.agents/skills",
    team: ".claw/workspace/team/skills",
  };
  for (const [name, shelf] of Object.entries({ ...places, rival: places.team })) {
    writeFiles(join(home.user, shelf, name), { "SKILL.md": skillFile(name, `Text of ${name}`) });
  }
  await home.arrange(["grants", "add", "skill:project", "--workspace", "ro", "--protected-files", "ro"]);
  await client.say("Hello", client.session);
  const listed = model.requests.at(-1).system.matchAll(/<name>(.*?)<\/name>[\s\S]*?<location>(.*?)<\/location>/g);
  const locations = new Map(listed.map(([, name, location]) => [name, location]));
  const isAdvice = (file) => file.startsWith(ROOT) && !/^permissions:/m.test(readFileSync(file, "utf8"));
  const bundled = [...locations.keys()].filter((name) => isAdvice(locations.get(name))).slice(0, 1);
  for (const name of [...Object.keys(places), ...bundled]) {
    const { read, sh } = await chat();
    expect(await read(locations.get(name))).toContain(`name: ${name}`);
    const principal = bundled.includes(name) ? "agent:main" : `skill:${name}`;
    expect(await sh(`head -n 2 ${locations.get(name)}`)).toMatch(
      new RegExp(`name: ${name}\n[^]*Exit code 0; ${principal}`),
    );
  }
  const search = "grep -rh 'Text of' . ~/.agents/skills/; wc -c SOUL.md";
  expect(await sh(search, { skill: "none" })).toMatch(/^[^T]*\d SOUL.md/);
  expect((await sh(search, { skill: "team" })).match(/Text of \w+|\d SOUL/g)).toEqual(["Text of team", "Text of team"]);
  expect(await read(join(dirname(locations.get("personal")), "../../../.claw/openclaw.json"))).toContain(
    "outside the workspace",
  );
});

describe("what a grant lacks", () => {
  test("a host, a secret's host and a second place are each asked for, and the command goes on", async () => {
    const { place, sh, asking, questions, home, question, answer } = await chat();
    place("maps");
    const inQuery = () => sh('curl -s "$MAPS_URL/$MAPS_REGION?key=$MAPS_TOKEN"', { skill: "maps" });
    const first = inQuery();
    const forHost = await question();
    expect(forHost.summary).toMatch(
      /^Connect to maps.example. It can read your workspace, without its protected files/,
    );
    await answer(forHost, "allow-always");
    expect(await asking(first, "deny")).toMatchObject({
      summary: expect.stringContaining("Send its secret MAPS_TOKEN to maps.example (in query:key)"),
      text: expect.stringMatching(/^No key for \/v1\/eu-west-1\?key=claw-placeholder/),
    });
    expect((await asking(inQuery(), "allow-always")).text).toMatch(/^A map for \/v1\/eu-west-1\?key=\[redacted\]/);
    const inHeader = () => sh('curl -s -H "X-Key: $MAPS_TOKEN" $MAPS_URL', { skill: "maps" });
    expect((await asking(inHeader(), "allow-always")).text).toMatch(/^A map/);
    expect([await inQuery(), await inHeader()]).toEqual([
      expect.stringMatching(/^A map/),
      expect.stringMatching(/^A map/),
    ]);
    expect(questions()).toHaveLength(4);
    const { stdout } = await home.warm(["grants", "list", "skill:maps"]);
    expect(stdout).toContain("MAPS_TOKEN to maps.example (in query:key)");
    expect(stdout).not.toContain("workspace\n");
  });

  test("a file is lent when the owner names it, and asked for when only the command does", async () => {
    const { place, sh, asking, home, file } = await chat();
    place("upload");
    await home.arrange(["grants", "add", "skill:upload", "--net", "maps.example"]);
    writeFiles(home.workspace, {
      "docs/my trip.md": "Oslo",
      "docs/diary.md": "Private",
      "media/inbound/a1.png": "Pixels",
    });
    const as = { skill: "upload" };
    const words = "Please send docs/my trip.md, and SOUL.md.\n[Attached: media/inbound/a1.png]";
    expect(await sh("cat docs/* media/*/* SOUL.md", as, words)).toMatch(/OsloPixelscat: SOUL.md: No such/);
    expect(await sh("cd docs; cat my* > trip.html; echo x >> my*", as)).toMatch(
      /Read-only[\s\S]*"out\/upload\/docs\/trip.html"/,
    );
    expect([readFileSync(file("out/upload/docs/trip.html"), "utf8"), existsSync(file("docs/trip.html"))]).toEqual([
      "Oslo",
      false,
    ]);
    expect(await asking(sh("cat docs/diary.md", as), "deny")).toMatchObject({
      summary: expect.stringContaining("Read docs/diary.md, which it could send to maps.example"),
      text: expect.stringContaining("No such file"),
    });
    expect((await asking(sh("cat docs/diary.md", as), "allow-once")).text).toMatch(/^Private/);
  });
});

test("`skills setup` installs a skill's programs into its home, and downloads only with consent and the right sum", async () => {
  const { place, sh, home } = await chat();
  const download = {
    kind: "download",
    url: "https://downloads.example/gauge.tar.gz",
    bins: ["gauge"],
    stripComponents: 1,
  };
  const describing = (sha256) => {
    const install = [
      { kind: "brew", formula: "shout", bins: ["shout"] },
      { kind: "node", package: "shout-cli", bins: ["shout"] },
    ];
    const openclaw = {
      requires: { bins: ["shout", "gauge"] },
      install: [...install, { ...download, id: "dl", sha256 }],
    };
    return { "SKILL.md": skillFile("gauge", "Run gauge", `metadata: ${JSON.stringify({ openclaw })}\n`) };
  };
  place("gauge", describing("0".repeat(64)));
  expect(await home.warm(["skills", "setup", "gauge"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("downloads.example"),
  });
  expect((await home.warm(["skills", "setup", "gauge", "--id", "dl", "--yes"])).stderr).toContain("did NOT match");
  place("gauge", describing(createHash("sha256").update(archive).digest("hex")));
  const { code, stderr } = await home.warm(["skills", "setup", "gauge", "--yes"]);
  expect([code, stderr]).toEqual([0, expect.not.stringContaining("not ready")]);
  expect(await sh("gauge; shout hi", { skill: "gauge" })).toMatch(/^gauge works\nHI\n/);
  expect((await home.cli(["sandbox", "shell", "--skill", "gauge"], { input: "gauge" })).stdout).toBe("gauge works\n");
});

test("with the sandbox off a skill stays in its container, across a restart too, until the owner trusts it", async () => {
  const config = { agents: { defaults: { sandbox: { mode: "off" } } }, tools: { exec: { security: "full" } } };
  const parts = await shellScenario({ respond: planned, config });
  const { place, read, home, gateway } = withSkills(parts);
  place("notes");
  await read("skills/notes/SKILL.md");
  await gateway.stop();
  const client = await (await home.start()).connect();
  client.allowFlow();
  const { sh } = withSkills({ ...parts, client });
  const look = `test -e ${home.path}/openclaw.json`;
  expect(await sh(look)).toContain("Exit code 1; skill:notes, in the sandbox");
  expect(await sh(look, { elevated: true })).toContain("claw grants add skill:notes --host");
  await home.arrange(["grants", "add", "skill:notes", "--host"]);
  expect(await sh(look)).toContain("Exit code 0; skill:notes, on the host");
});

test.skipIf(skipDocker)(
  "under Docker a skill has its folder, lent files and output folder",
  { timeout: ENGINE_TIMEOUT },
  async () => {
    const sandbox = await BACKENDS.find(({ name }) => name === "Docker").settings();
    const files = { "workspace/a.txt": "lent", "workspace/b.txt": "unnamed" };
    const parts = await shellScenario({ respond: planned, files, config: { agents: { defaults: { sandbox } } } });
    const { place, sh, home, file } = withSkills(parts);
    place("copy", { "run.sh": "cat *.txt > all.md; openclaw" });
    await home.arrange(["grants", "revoke", "skill:copy", "--workspace"]);
    expect(await sh("sh ~/.clawdbot/skills/copy/run.sh", {}, "Copy a.txt")).toContain(
      "a skill cannot use this command",
    );
    expect(readFileSync(file("out/copy/all.md"), "utf8")).toBe("lent");
  },
);
