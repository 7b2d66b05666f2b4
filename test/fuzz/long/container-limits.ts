// The limits on containers, and on what passes between them and the workspace.
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { pipeline, Readable } from "node:stream";
import { expect, test } from "vitest";
import { protectRepositories } from "../../../core/host/container/mounts/private-root.ts";
import { openContainers } from "../../core/host/container/harness.ts";
import { containerPlugin } from "../../support/container-plugins.ts";
import { sharedShell } from "../../support/exec.ts";
import { listen } from "../../support/mcp.ts";
import { planned, skillFile, withSkills } from "../../support/skill-runs.ts";
import { tempFolder, writeFiles } from "../../support/temp.ts";
import { MIB, times } from "../inputs.ts";
import { countIn, saying } from "../outcomes.ts";

const shell = sharedShell({ config: { security: { flow: "off" } } });

test("containers that start at once", async () => {
  const { start, containers } = openContainers({ backend: "bubblewrap" });
  const starts = await Promise.allSettled(times(72, (at) => start("exec sleep 600", { sessionKey: `s${at}` })));
  const refusals = starts.flatMap(({ reason }) => reason?.message ?? []);
  expect([containers.list().length, refusals]).toEqual([64, Array(8).fill(saying("64 containers are running"))]);
});

test("a container's /tmp, with the default memory and with more", async () => {
  for (const docker of [{}, { memory: "8g" }]) {
    const { run } = openContainers({ backend: "bubblewrap", docker });
    const { text } = await run("fallocate -l 1000M /tmp/a && echo fits; fallocate -l 100M /tmp/b");
    expect(text).toMatch(/^fits\n.*No space left/);
  }
});

test("a project with too many folders to search for repositories", async () => {
  const top = tempFolder({ "a/.git/config": "" });
  const grow = (name, count) => times(count, (at) => mkdirSync(join(top, `${name}${at}`)));
  grow("few", 19_990);
  expect(await protectRepositories(top)).toEqual([{ path: join(top, "a/.git"), sight: "ro" }]);
  grow("more", 100);
  expect(await protectRepositories(top)).toEqual([{ path: top, sight: "ro" }]);
});

test("the files that a skill is lent, and those that are copied out of it", async () => {
  const { place, sh, home, file } = withSkills(await shell(planned));
  place("upload");
  await home.arrange(["grants", "add", "skill:upload", "--net", "maps.example"]);
  const names = times(100, (at) => `docs/${at}.txt`);
  writeFiles(home.workspace, Object.fromEntries(names.map((name) => [name, "Lent\n"])));
  expect(countIn(await sh("cat d*/*", { skill: "upload" }, `Send ${names.join(" ")}`), "Lent")).toBe(64);

  const fill = (folder, count) => sh(`mkdir ${folder}; cd ${folder}; seq ${count} | xargs touch`, { skill: "upload" });
  await fill("few", 900);
  expect(readdirSync(file("out/upload/few"))).toHaveLength(900);
  expect(await fill("many", 5000)).toContain("Not all new files were saved");
  expect(readdirSync(file("out/upload"), { recursive: true }).length).toBeLessThanOrEqual(1000);
});

test("what a command makes at the top of the workspace", async () => {
  const { run, workspace } = openContainers({ backend: "bubblewrap" });
  const asThirdParty = { principal: "skill:a", workspace: { root: workspace, access: "rw" } };
  const { text } = await run("seq 11000 | xargs touch", asThirdParty);
  expect(text).toContain("Only 10000 entries at the top are carried over");
  expect(Math.round(readdirSync(workspace).length / 100)).toBe(100);
});

test("the output that a job keeps, and the jobs that are kept", async () => {
  const { sh, tool } = await shell();
  const readOn = JSON.parse(/process (\{.*\})/.exec(await sh("yes 123456789 | head -n 1000000"))[1]);
  const kept = 10_000_000 - /(\d+) earlier characters/.exec(await tool("process", { ...readOn, limit: 1 }))[1];
  // It is trimmed in steps.
  expect([kept >= 1_000_000, kept <= 1_500_000]).toEqual([true, true]);
  for (let at = 0; at < 60; at++) await sh(`yes ${at} | head -n 20000`, {}, `jobs${at >> 2}`);
  // The newest is kept only once its result has been clipped, and counts from the next end on.
  expect(countIn(await tool("process", { action: "list" }), "| head")).toBe(50 + 1);
});

test("the heap of an extension in a container", async () => {
  const hog =
    "const kept = []; while (kept.length < args.megabytes) kept.push(new Array(2 ** 17).fill(0.5)); return 'held';";
  const { tool } = await shell(undefined, { plugins: [containerPlugin("hog", { hog })] });
  expect([await tool("hog", { megabytes: 600 }), await tool("hog", { megabytes: 1500 })]).toEqual([
    "held",
    saying("crashed"),
  ]);
});

test("a download that a skill's set-up makes", async () => {
  const { place, home } = withSkills(await shell());
  let sent = 0;
  const endless = Readable.from(
    (function* () {
      for (; ; sent++) yield Buffer.alloc(MIB);
    })(),
  );
  const site = await listen((_request, response) => pipeline(endless, response, () => {}));
  const install = [{ kind: "download", url: `${site.url}/gauge`, bins: ["gauge"] }];
  const openclaw = { requires: { bins: ["gauge"] }, install };
  place("gauge", { "SKILL.md": skillFile("gauge", "Run gauge", `metadata: ${JSON.stringify({ openclaw })}\n`) });
  await home.arrange(["grants", "add", "skill:gauge", "--net", site.host]);
  const { code, stdout, stderr } = await home.warm(["skills", "setup", "gauge", "--yes"]);
  expect([code, stdout + stderr]).toEqual([1, expect.stringMatching(/file size/i)]);
  // More than is kept lies in buffers on the way.
  expect([sent >= 256, sent < 400]).toEqual([true, true]);
});
