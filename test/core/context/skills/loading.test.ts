import { readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startGateway } from "../../../../core/gateway/gateway.ts";
import { resolveAgent } from "../../../../core/state/agents.ts";
import { createHome } from "../../../support/gateway.ts";
import { skillHome, skillText } from "../../../support/skill-home.ts";

const OWN = ".claw/workspace/skills";

test("each place hides the ones below it, and the next takes over when it goes", () => {
  const places = [
    [OWN, "openclaw-workspace"],
    [".claw/workspace/.agents/skills", "agents-skills-project"],
    [".agents/skills", "agents-skills-personal"],
    [".claw/skills", "openclaw-managed"],
    [".claw/agents/main/agent/workshop-skills", "openclaw-workshop"],
    ["plugin/lore", "openclaw-extra"],
    ["later", "openclaw-extra"],
    ["earlier", "openclaw-extra"],
  ];
  const files = Object.fromEntries(places.map(([place]) => [`${place}/tides/SKILL.md`, skillText("tides")]));
  const manifest = { id: "lore", runtime: "isolate", main: "index.ts", contributes: { skills: ["lore"] } };
  const { all, set, at } = skillHome(
    { ...files, "plugin/openclaw.plugin.json": manifest },
    {
      skills: { load: { extraDirs: ["../earlier", "../later"] } },
      plugins: { load: { paths: ["../plugin"] }, entries: { lore: { enabled: true } } },
    },
  );
  expect(new Set([...all(), ...set().shadowed].map(({ principal }) => principal)).size).toBe(places.length);
  expect(set().shadowed[0].reason).toBe(`Hidden by ${at(`${OWN}/tides/SKILL.md`)}`);
  for (const [place, origin] of places) {
    const root = at(`${place}/tides`);
    expect(all()).toMatchObject([{ origin, root, source: `path:${root}` }]);
    rmSync(root, { recursive: true });
  }
  expect(all()).toEqual([]);
});

test("skills are found six folders down, and not in dot-folders, node_modules or other skills", () => {
  const folders = [
    "@ann/tides",
    "a/b/c/d/e/six",
    "a/b/c/d/e/f/seven",
    ".git/x",
    "node_modules/x",
    "My Skill",
    "My Skill/inner",
  ];
  const { all } = skillHome(Object.fromEntries(folders.map((folder) => [`${OWN}/${folder}/Skill.MD`, "Prose"])));
  expect(all().map(({ id }) => id)).toEqual(["ann-tides", "my-skill", "six"]);
});

test("a file that cannot load is listed with the reason, and hides no sound one", () => {
  const { all } = skillHome({
    [`${OWN}/tides/SKILL.md`]: "---\nname: tides",
    ".claw/skills/tides/SKILL.md": skillText("tides"),
  });
  expect(all().map(({ reason }) => reason)).toEqual([
    expect.stringContaining("frontmatter never ends. Close it"),
    undefined,
  ]);
});

test("a link out of the workspace's skills is listed as refused, and the owner's own link in the home loads", () => {
  const { all, at } = skillHome({
    "away/tides/SKILL.md": skillText("tides"),
    [`${OWN}/.keep`]: "",
    ".claw/skills/.keep": "",
    ".claw/workspace/.agents/.keep": "",
  });
  symlinkSync(at("away/tides"), at(`${OWN}/tides`));
  symlinkSync(at("away"), at(".claw/workspace/.agents/skills"));
  symlinkSync(".", at(`${OWN}/loop`));
  expect(all().map(({ description, reason }) => [description, reason])).toEqual(
    Array(2).fill(["", expect.stringContaining("leads out of")]),
  );
  symlinkSync(at("away/tides"), at(".claw/skills/tides"));
  expect(all().at(-1)).toMatchObject({ root: at("away/tides"), description: "About tides" });
  expect(all().at(-1).reason).toBeUndefined();
});

test("an install has its row's id and source, may be a link into the workspace, and stops when revoked or gone", () => {
  const { all, at, install } = skillHome({ [`${OWN}/draft/SKILL.md`]: skillText("tides"), ".claw/skills/.keep": "" });
  symlinkSync(at(`${OWN}/draft`), at(".claw/skills/tides"));
  install("tides");
  expect(all()).toMatchObject([{ principal: "skill:tides", source: "folder:/from/tides", root: at(`${OWN}/draft`) }]);
  install("tides", { revoked: "Malware" });
  expect(all()[0].reason).toMatch("withdrew this version: Malware");
  install("tides");
  rmSync(at(`${OWN}/draft`), { recursive: true });
  expect(all()[0].reason).toMatch("is gone");
});

test("the set stays the same object until a file changes, even by an edit of the same size at once", () => {
  const { set, all, write } = skillHome({ [`${OWN}/tides/SKILL.md`]: skillText("tides") });
  expect(set()).toBe(set());
  for (const description of ["one", "two", "six", "ten"]) {
    write({ [`${OWN}/tides/SKILL.md`]: skillText("tides", { description }) });
    expect(all()[0].description).toBe(description);
  }
});

test("a start takes unchanged files from the cache, and does without a damaged one", async () => {
  const { all, open, at, write } = skillHome({ [`${OWN}/tides/SKILL.md`]: skillText("tides") });
  const cache = () =>
    join(
      at(".claw/cache"),
      readdirSync(at(".claw/cache")).find((name) => name.startsWith("skills")),
    );
  await expect.poll(() => all() && readFileSync(cache(), "utf8")).toMatch("About tides");
  const afterStart = () => open().skills.find("skill:tides").description;
  writeFileSync(cache(), readFileSync(cache(), "utf8").replace("About tides", "From the cache"));
  expect(afterStart()).toBe("From the cache");
  write({ [`${OWN}/tides/SKILL.md`]: skillText("tides", { description: "Edited" }) });
  expect(afterStart()).toBe("Edited");
  writeFileSync(cache(), "[[");
  expect(afterStart()).toBe("Edited");
});

test("a gateway that stops right after it has read the skills saves their cache", async () => {
  const home = createHome();
  const gateway = await startGateway({ env: home.env, port: 0, quiet: true });
  expect(gateway.services.home.skills.find("skill:forecast")).toBeDefined();
  await gateway.close();
  expect(readFileSync(join(home.path, "cache", "skills.json"), "utf8")).toContain("forecast");
});

test("among so many skills that they are watched, each kind of change shows at the very next turn", async () => {
  const many = Array.from({ length: 110 }, (_, n) => [`${OWN}/group/s${n}/SKILL.md`, skillText(`s${n}`)]);
  const { home, at, write } = skillHome(Object.fromEntries(many));
  const agent = resolveAgent(home.config.current().config, home.paths, "main");
  async function after(change, name) {
    // Files of the last moment are not trusted, and watching starts only after some turns.
    const start = Date.now();
    await expect.poll(() => Date.now() - start).toBeGreaterThan(40);
    for (let turn = 0; turn < 12; turn++) await home.skills.forTurn(agent);
    change();
    return (await home.skills.forTurn(agent)).ready.find((skill) => skill.name === name)?.description;
  }
  const text = skillText("s7", { description: "Edited" });
  expect(await after(() => write({ [`${OWN}/group/s7/SKILL.md`]: text }), "s7")).toBe("Edited");
  expect(await after(() => write({ [`${OWN}/group/new/SKILL.md`]: skillText("new") }), "new")).toBe("About new");
  expect(await after(() => rmSync(at(`${OWN}/group/s8/SKILL.md`)), "s8")).toBeUndefined();
  expect(await after(() => renameSync(at(".claw/workspace"), at("moved")), "s9")).toBeUndefined();
});
