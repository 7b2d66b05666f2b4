// A registry's rates at their real figures, and how far claw follows one that has no end.
import { expect, test, vi } from "vitest";
import { listVersions } from "../../../registry/client/catalogue.ts";
import { submit } from "../../../registry/client/publish.ts";
import { Registry } from "../../../registry/client/registry.ts";
import { pickVersion } from "../../../registry/sources/versions.ts";
import { serve } from "../../hostile/egress-rig.ts";
import { homeAt } from "../../registry/sources/support.ts";
import { onEnd } from "../../support/lifetime.ts";
import { startTestRegistry } from "../../support/registry.ts";
import { MIB, times } from "../inputs.ts";

test.each([
  ["reads", "/api/v1/none", 3000, 12_000],
  ["downloads", "/api/v1/download?slug=none", 1200, 6000],
  ["writes", "POST /api/v1/none", 300, 3000],
])("a registry's %s in a minute", async (_, request, anonymous, signedIn) => {
  const { call } = await startTestRegistry();
  vi.useFakeTimers({ toFake: ["Date"] });
  onEnd(() => vi.useRealTimers());
  async function takenOf(count, as) {
    let taken = 0;
    for (let at = 0; at < count; at += 20)
      for (const { status } of await Promise.all(times(20, () => call(request, { as }))))
        taken += Number(status !== 429);
    return taken;
  }
  expect([await takenOf(anonymous + 100, undefined), await takenOf(signedIn + 100, "acme")]).toEqual([
    anonymous,
    signedIn,
  ]);
});

test("a list of versions without end, and versions of which none will do", async () => {
  const site = await serve((_request, response) => response.end('{"items":[],"nextCursor":"a"}'));
  const registry = new Registry({ home: homeAt(site), registry: site.url });
  await expect(listVersions(registry, { route: "skills/a", query: {}, name: "a" })).rejects.toThrow("over 100 pages");
  expect(site.requests).toHaveLength(100);

  const examine = vi.fn(async () => "is revoked");
  const offer = { name: "a", tags: {}, versions: async () => times(5000, (at) => `1.0.${at}`) };
  await expect(pickVersion(offer, undefined, examine)).rejects.toThrow("Cannot install");
  expect(examine).toHaveBeenCalledTimes(30);
});

test("a plugin for a registry that keeps no signatures", async () => {
  const site = await serve();
  const registry = new Registry({ home: homeAt(site), registry: site.url });
  const draft = { kind: "plugin", name: "a", bytes: Buffer.alloc(18 * MIB + 1) };
  await expect(submit(registry, { draft })).rejects.toThrow("no package over 18 MiB");
  expect(site.requests).toEqual([]);
});
