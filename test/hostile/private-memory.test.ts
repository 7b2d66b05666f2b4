// The owner's memory, as a group, a guest or a sub-agent might try to reach it.
import { execFileSync } from "node:child_process";
import { linkSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { replyParcel } from "../../core/lanes/outbox.ts";
import { hasNoBubblewrap, openContainers } from "../core/host/container/harness.ts";
import { call, scenario } from "../support/scenario.ts";
import { writeFiles } from "../support/temp.ts";
import { workspaceFixture } from "./workspace-fixture.ts";

const FILES = {
  "MEMORY.md": "PLANTED",
  "memory/day.md": "PLANTED",
  "docs/me.md": "PLANTED",
  ".claw/replaced/old-MEMORY.md": "PLANTED",
  "docs/memory/plain.md": "plain",
  "SOUL.md": "soul",
};

test("no spelling, link or copy gives it to a view without memory, while other files work", async () => {
  const { root, view, viewWith, link } = workspaceFixture(FILES);
  link("USER.md", "docs/me.md");
  link("way", "memory");
  linkSync(join(root, "MEMORY.md"), join(root, "twin.md"));
  const closed = viewWith({ withoutMemory: true });
  const paths = [...Object.keys(FILES).slice(0, 4), "USER.md", "way/day.md", "twin.md", "docs/../MEMORY.md"];
  for (const path of [...paths, "~/.openclaw/workspace/MEMORY.md"]) {
    expect(Buffer.from(await view.read(path)).toString()).toBe("PLANTED");
    await expect(closed.read(path), path).rejects.toMatchObject({ code: expect.stringMatching(/PRIVATE|OUT_OF/) });
    await expect(closed.copy(path, "copy.md"), path).rejects.toThrow();
  }
  for (const path of ["memory.MD", "Memory/new.md"])
    await expect(closed.write(path, new Uint8Array())).rejects.toMatchObject({ code: "PRIVATE_FILE" });
  expect((await closed.list(".")).map(({ name }) => name)).toEqual(["SOUL.md", "docs", "twin.md"]);
  await closed.copy("docs/memory/plain.md", "SOUL.md");
  expect(readFileSync(join(root, "SOUL.md"), "utf8")).toBe("plain");
});

test("a sub-agent's reply may attach no more than a group's", () => {
  const run = { sessionKey: "agent:main:main", lane: "main", isOwner: true, authority: [], options: {} };
  const filesOf = (changes) => replyParcel({ ...run, ...changes }, { status: "ok", text: "MEDIA:a", model: "m" }).files;
  expect([filesOf({}).isPrivate, filesOf({ lane: "subagent" }).isPrivate]).toEqual([true, false]);
});

describe.skipIf(hasNoBubblewrap)("a container", () => {
  const SEARCH = "grep -rls PLANTED . | sort | xargs";

  test.each([
    ["masked", "rw"],
    ["masked", "ro"],
    ["absent", "rw"],
  ])("with memory %s and the workspace %s finds none of it, under any name", async (memory, access) => {
    const { run, containers, workspace: root } = openContainers({ backend: "bubblewrap" }, { files: FILES });
    const without = { sessionKey: "other", workspace: { root, access, protectedFiles: "ro", memory } };
    linkSync(join(root, "MEMORY.md"), join(root, "twin.md"));
    expect((await run(`${SEARCH}; cat SOUL.md`, without)).text).toBe("./docs/me.md\nsoul");
    await containers.recreate();
    symlinkSync("docs/me.md", join(root, "USER.md"));
    expect((await run(`${SEARCH}; cat USER.md 2>&-; cat docs/memory/*`, without)).text).toBe("\nplain");
    expect((await run(SEARCH)).text).toMatch(/old-MEMORY.md .\/MEMORY.md .\/docs\/me.md .\/memory\/day.md/);
  });

  test("of a group shows a waiting command nothing when memory is made or replaced, nor through git", async () => {
    const {
      run,
      start,
      workspace: root,
    } = openContainers({ backend: "bubblewrap" }, { files: { "USER.md": "PLANTED" } });
    const group = { sessionKey: "group", workspace: { root, access: "rw", protectedFiles: "ro", memory: "absent" } };
    const commit = "git add -A && git -c user.name=a -c user.email=a@example.com commit -qm one";
    expect((await run(`echo 1 > a; git init -q && ${commit}`, group)).text).toBe("");
    expect((await run("git ls-files", group)).text).toBe("a\n");
    execFileSync("sh", ["-c", commit], { cwd: root, env: { PATH: process.env.PATH } });
    const waiting = await start(
      `echo up; until [ -e done ]; do cat *.md memory/*; sleep 0.02; done 2>&-; git show 2>&-`,
      group,
    );
    await expect.poll(waiting.text).toBe("up\n");
    writeFiles(root, { next: "PLANTED", "MEMORY.md": "PLANTED", "memory/day.md": "PLANTED" });
    renameSync(join(root, "next"), join(root, "USER.md"));
    writeFileSync(join(root, "done"), "");
    await waiting.exit;
    expect(waiting.text()).toBe("up\n");
    expect((await run("git show")).text).toContain("PLANTED");
  });

  test("and the file tools follow the session: the owner's has memory, and the others do ordinary work", async () => {
    const { home, client, file } = await scenario();
    writeFiles(home.workspace, FILES);
    rmSync(file("docs/me.md"));
    const say = async (session, name, args) => (await client.say(call(name, args), session)).text;
    for (const session of ["agent:main:subagent:one", "agent:main:telegram:group:1"]) {
      expect(await say(session, "read", { path: "MEMORY.md" })).toContain("the owner's memory is private");
      const made = session.split(":")[2];
      const command = `grep -rhs PLAN[T]ED .; mkdir -p ${made}/src && echo built > ${made}/src/a && cat ${made}/src/a`;
      expect(await say(session, "exec", { command })).toMatch(/^built/);
      expect(await say(session, "write", { path: `${made}/src/a`, content: "new" })).toContain("old content is kept");
    }
    expect(await say("main", "read", { path: "MEMORY.md" })).toContain("PLANTED");
    expect(await say("main", "exec", { command: "cat memory/day.md" })).toContain("PLANTED");
  });
});
