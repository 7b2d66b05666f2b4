import { expect, test } from "vitest";
import { pipeFiles, startPipe } from "../support/pipe-channel.ts";
import { call, scenario } from "../support/scenario.ts";

test("a guest reads ordinary files while the owner grants that, and never skills or memory", async () => {
  const pipe = await startPipe();
  const { home } = await scenario({
    plugins: [pipeFiles()],
    files: {
      "workspace/plan.txt": "Sail at dawn",
      "workspace/MEMORY.md": "4711",
      "workspace/team/a/SKILL.md": "Steps",
    },
    config: {
      channels: { pipe: { ...pipe.config, allowFrom: ["ann"] } },
      skills: { load: { extraDirs: ["workspace/team"] } },
    },
  });
  const read = (path) => pipe.ask("ann", call("read", { path }));
  const refusal = async (...args) => (await home.warm(["grants", "add", ...args])).stderr;
  expect(await refusal("guest:pipe", "--secret", "KEY")).toContain("Guests hold no secrets");
  expect(await refusal("guest:other", "--workspace", "ro")).toContain("Name a channel");

  await home.arrange(["grants", "add", "guest:pipe", "--workspace", "ro"]);
  expect((await home.warm(["grants", "list"])).stdout).toContain("guest:pipe (config) may:");
  expect(await read("plan.txt")).toContain("Sail at dawn");
  expect(await read("MEMORY.md")).toContain("the owner's memory is private");
  for (const path of ["AGENTS.md", "team/a/SKILL.md"])
    expect(await read(path)).toContain("no access to protected files");
  expect(await pipe.ask("ann", call("write", { path: "plan.txt", content: "Stay" }))).toContain("read-only access");

  await home.arrange(["grants", "revoke", "guest:pipe", "--workspace"]);
  expect(await read("plan.txt")).toContain("guest:pipe, which started this run, cannot");
});
