import { appendFileSync, existsSync, linkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../../support/temp.ts";
import { adminRig } from "./rig.ts";

const READER = ["operator.read"];

test("any file of the workspace is listed, read and written, byte for byte", async () => {
  const { call, read } = adminRig({ "workspace/soul.md": "Kind." });
  const content = "\ufeffé\r\n";
  const { file } = await call("agents.files.set", { name: "notes/~/a b.md", content });
  expect([read("workspace/notes/~/a b.md"), file.content]).toEqual([content, content]);
  await call("agents.files.set", { name: "notes/x.bin", content: "/wD+", encoding: "base64" });
  expect((await call("agents.files.get", { name: "notes/x.bin" })).file).toMatchObject({
    content: "/wD+",
    encoding: "base64",
  });
  expect((await call("agents.files.list", { path: "notes" })).files).toMatchObject([
    { name: "notes/x.bin", kind: "file", size: 3 },
    { name: "notes/~", kind: "directory" },
  ]);
  const { files } = await call("agents.files.list", { agentId: "Main" }, READER);
  expect(files).toContainEqual(expect.objectContaining({ name: "soul.md", missing: false, size: 5 }));
  expect((await call("agents.files.get", { name: "MEMORY.md" }, READER)).file.missing).toBe(true);

  await call("agents.files.set", { name: file.name, content: "newer", baseHash: file.hash });
  await expect(call("agents.files.set", { name: file.name, content: "", baseHash: file.hash })).rejects.toThrow(
    "has changed",
  );
  await expect(call("agents.files.set", { name: "y", content: "#", encoding: "base64" })).rejects.toThrow("not base64");
});

test("no path or link leads out of the workspace, and a reader gets only the bootstrap files", async () => {
  const { call, root, read } = adminRig({ "workspace/own.txt": "own", "outside.txt": "outside" });
  symlinkSync(join(root, "outside.txt"), join(root, "workspace/USER.md"));
  symlinkSync(root, join(root, "workspace/up"));
  linkSync(join(root, "openclaw.json"), join(root, "workspace/twin"));
  for (const name of ["../outside.txt", join(root, "outside.txt"), "USER.md", "up/new.txt", "twin", "a\0b"]) {
    await expect(call("agents.files.get", { name }), name).rejects.toMatchObject({ code: "INVALID_REQUEST" });
    await expect(call("agents.files.set", { name, content: "x" }), name).rejects.toMatchObject({
      code: "INVALID_REQUEST",
    });
  }
  await expect(call("agents.files.list", { path: "up" })).rejects.toMatchObject({ code: "INVALID_REQUEST" });
  expect([read("outside.txt"), existsSync(join(root, "new.txt"))]).toEqual(["outside", false]);
  await expect(call("agents.files.get", { name: "own.txt" }, READER)).rejects.toThrow("missing scope");
  await expect(call("agents.files.list", { path: "." }, READER)).rejects.toThrow("missing scope");
  expect((await call("agents.files.get", { name: "own.txt" })).file.content).toBe("own");
});

test("a known secret in a file is not shown, and not lost by saving what was shown", async () => {
  const { call, services, read } = adminRig({ "workspace/TOOLS.md": "key: planted-secret" });
  services.scrubber.add("planted-secret");
  const { file } = await call("agents.files.get", { name: "TOOLS.md" });
  expect(file).toMatchObject({ content: "key: [redacted]", redacted: true });
  await expect(call("agents.files.set", { name: "TOOLS.md", content: `${file.content}!` })).rejects.toThrow(
    "holds a secret",
  );
  expect(read("workspace/TOOLS.md")).toBe("key: planted-secret");
});

test("logs.tail gives each whole line once, the newest within its limits, and starts again after a rotation", async () => {
  const { call, root } = adminRig();
  expect((await call("logs.tail")).lines).toEqual([]);
  writeFiles(root, { "logs/gateway.log": "one\ntwö\nthree\nfo" });
  const first = await call("logs.tail");
  expect(first).toMatchObject({ lines: ["one", "twö", "three"], truncated: false });
  expect(await call("logs.tail", { maxBytes: 10 })).toMatchObject({ lines: ["three"], truncated: true });
  expect(await call("logs.tail", { limit: 1 })).toMatchObject({ lines: ["three"], truncated: true });
  appendFileSync(join(root, "logs/gateway.log"), "ur\n");
  const second = await call("logs.tail", { cursor: first.cursor });
  expect(second.lines).toEqual(["four"]);
  expect((await call("logs.tail", { cursor: second.cursor })).lines).toEqual([]);
  writeFiles(root, { "logs/gateway.log": "anew\n" });
  expect(await call("logs.tail", { cursor: second.cursor })).toMatchObject({ lines: ["anew"], reset: true });
});

test("logs.tail hides a secret that was stored after its line was written", async () => {
  const { call } = adminRig({ "logs/gateway.log": "sent planted-secret\n" });
  expect((await call("logs.tail")).lines).toEqual(["sent planted-secret"]);
  await call("secrets.set", { principal: "agent:main", name: "KEY", value: "planted-secret" });
  expect((await call("logs.tail")).lines).toEqual(["sent [redacted]"]);
});

test("logging.file cannot turn logs.tail on claw's own secret files", async () => {
  const line = "OTHER=unknown-to-claw\n";
  const { call, root } = adminRig({ "openclaw.json": {}, ".env": line, "credentials/a.json": line, "mine.log": line });
  const tail = async (name) => {
    const raw = JSON.stringify({ logging: { file: join(root, name) } });
    await call("config.patch", { raw, baseHash: (await call("config.get")).hash });
    return call("logs.tail");
  };
  expect((await tail("mine.log")).lines).toContain(line.trim());
  for (const name of [".env", "credentials/a.json", "openclaw.json"])
    await expect(tail(name), name).rejects.toThrow("holds claw's secrets");
});

test("a revoked host that a wider rule still reaches is reported with that rule", async () => {
  const { call, services } = adminRig();
  const principal = "agent:main";
  const holder = async () => (await call("permissions.list")).holders.find((each) => each.principal === principal);
  const hosts = ["api.tides.example", "*.tides.example"].map((name) => ({ kind: "net", name }));
  services.home.grants.add(await holder(), hosts);
  services.home.forgetCatalogue();
  const revoke = async (permission) => {
    await call("permissions.revoke", { principal, ...permission });
    return (await holder()).revoked.map(({ stillBy }) => stillBy);
  };
  expect(await revoke(hosts[0])).toEqual(["*.tides.example"]);
  expect(await revoke(hosts[1])).toEqual([undefined, undefined]);
});
