import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { onDemandIds } from "../../registry/sources/on-demand.ts";
import { serve } from "../../sdk/testing/serve.ts";
import { createHome, ROOT } from "../support/gateway.ts";
import { onEnd } from "../support/lifetime.ts";

test("a channel on demand is listed, and a failed install of it leaves nothing", async () => {
  const asked = [];
  const registry = await serve(({ url }) => asked.push(url) && new Response("{}", { status: 404 }));
  onEnd(() => registry.close());
  const home = createHome({ config: { packages: { npm: registry.url } } });
  const before = home.read("openclaw.json");
  expect((await home.warm(["channels", "list"])).stdout).toMatch(/whatsapp +installed when you add it/);
  expect((await home.warm(["channels", "logout"])).stderr).toContain("Run `claw channels add whatsapp`");
  expect((await home.warm(["channels", "login", "telegram"])).stderr).toContain("telegram has no login");
  expect((await home.warm(["plugins", "install", "bundled:../extensions/web"])).stderr).toContain(
    "ships no such plugin",
  );
  expect(asked).toEqual([]);

  const { code, stderr } = await home.warm(["channels", "add", "WhatsApp", "--yes"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("its dependencies could not be installed")]);
  expect(asked).not.toEqual([]);
  expect(home.read("openclaw.json")).toBe(before);
  expect(readdirSync(join(home.path, "extensions")).filter((name) => !name.startsWith("."))).toEqual([]);
});

test.each(onDemandIds())("%s pins all that it needs by digest, and names no registry or repository", (id) => {
  const read = (name) => JSON.parse(readFileSync(join(ROOT, "on-demand", id, name), "utf8"));
  const { "": own, ...locked } = read("npm-shrinkwrap.json").packages;
  expect(own.dependencies).toEqual(read("package.json").dependencies);
  expect(Object.entries(locked).filter(([, { integrity, resolved }]) => !integrity || resolved)).toEqual([]);
  expect(Object.keys(own.dependencies).filter((name) => existsSync(join(ROOT, "node_modules", name)))).toEqual([]);
});
