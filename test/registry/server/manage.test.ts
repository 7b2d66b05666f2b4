import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { findListing, findRelease } from "../../../registry/client/catalogue.ts";
import { Registry } from "../../../registry/client/registry.ts";
import { createHome } from "../../support/gateway.ts";
import { startTestRegistry } from "../../support/registry.ts";
import { plugin, skill } from "./samples.ts";

const BARE_HOME = { env: {}, config: { current: () => ({ config: { registry: {} }, env: {} }) } };
const SKILL = "/api/v1/skills/tides";
const PACKAGE = "/api/v1/packages/tides";

async function withTwoVersions(options = {}) {
  const registry = await startTestRegistry(options);
  for (const version of ["1.0.0", "1.1.0"]) {
    await registry.publishSkill("tides", version, skill(`Tides ${version}`));
    await registry.publishPackage("tides", version, plugin(version));
  }
  const status = async (line, as, body) => (await registry.call(line, { as, body })).status;
  return { ...registry, status };
}

function skipAhead(ms) {
  vi.setSystemTime(Date.now() + ms);
  onTestFinished(() => vi.useRealTimers());
}

test("only the owner or an admin deletes, tags or revokes", async () => {
  const { status } = await withTwoVersions();
  const body = { reason: "Why", version: "1.1.0" };
  for (const [base, allowed] of [
    [SKILL, "acme"],
    [PACKAGE, "admin"],
  ]) {
    for (const line of [
      `POST ${base}/tags/beta`,
      `DELETE ${base}/versions/1.0.0`,
      `POST ${base}/versions/1.0.0/restore`,
      `POST ${base}/versions/1.0.0/revoke`,
      `DELETE ${base}`,
      `POST ${base}/undelete`,
    ]) {
      const statuses = [
        await status(line, "", body),
        await status(line, "other", body),
        await status(line, allowed, body),
      ];
      expect(statuses, line).toEqual([401, 403, 200]);
    }
  }
});

describe("a revoked version", () => {
  test("gives no bytes by any route, and the one before becomes the latest", async () => {
    const { revoke, call, status } = await withTwoVersions();
    for (const route of ["skills", "packages"]) {
      expect(await revoke(route, "tides", "1.1.0", "It leaks keys")).toMatchObject({ replacementVersion: "1.0.0" });
    }
    for (const path of [
      "/api/v1/download?slug=tides&version=1.1.0",
      `${SKILL}/file?path=SKILL.md&version=1.1.0`,
      `${PACKAGE}/download?version=1.1.0`,
      `${PACKAGE}/file?path=index.js&version=1.1.0`,
      `${PACKAGE}/versions/1.1.0/artifact/download`,
    ]) {
      expect(await call(path)).toMatchObject({ status: 403, body: expect.stringContaining("It leaks keys") });
      expect(await status(path.replace("1.1.0", "1.0.0"))).toBe(200);
    }
    expect((await call(SKILL)).body.skill).toMatchObject({ summary: "Tides 1.0.0", tags: { latest: "1.0.0" } });
    expect(Object.keys((await call("/api/npm/tides")).body.versions)).toEqual(["1.0.0"]);
    expect(await status(`POST ${SKILL}/tags/latest`, "acme", { version: "1.1.0" })).toBe(403);
  });

  test("is still reported to those who ask after its owner deletes everything", async () => {
    const { revoke, call, url } = await withTwoVersions();
    const client = new Registry({ home: BARE_HOME, registry: url }, "");
    for (const route of ["skills", "packages"]) {
      await revoke(route, "tides", "1.1.0", "It leaks keys");
      await call(`DELETE /api/v1/${route}/tides/versions/1.1.0`, { as: "acme" });
      await call(`DELETE /api/v1/${route}/tides`, { as: "acme" });
      expect((await call(`/api/v1/${route}/tides/versions/1.1.0`)).body.version.revoked.reason).toBe("It leaks keys");
    }
    for (const kind of ["skill", "plugin"]) {
      const listing = await findListing(client, kind, "tides");
      expect(listing).toMatchObject({ latestVersion: undefined, summary: "Deleted" });
      expect((await findRelease(client, listing, "1.1.0")).revoked).toBe("It leaks keys");
      expect(await findRelease(client, listing, "1.0.0")).toBeUndefined();
    }
    const { trust } = (await call(`${PACKAGE}/versions/1.1.0/security`)).body;
    expect(trust).toMatchObject({ moderationState: "revoked", blockedFromDownload: true });
    const items = ["1.1.0", "1.0.0"].map((version) => ({ slug: "tides", version }));
    expect((await call("POST /api/v1/skills/-/security-verdicts", { body: { items } })).body.items).toMatchObject([
      { ok: false, requestedVersion: "1.1.0", security: { status: "malicious" } },
      { ok: false, requestedVersion: "1.0.0", error: { code: "skill_not_found" } },
    ]);
  });
});

describe("deleting", () => {
  test("hides a version or a whole skill until it is restored", async () => {
    const { status, call } = await withTwoVersions();
    const found = async () => (await call("/api/v1/search?q=tides")).body.results.map(({ version }) => version);
    await status(`DELETE ${SKILL}/versions/1.1.0`, "acme");
    expect([await status("/api/v1/download?slug=tides&version=1.1.0"), await found()]).toEqual([410, ["1.0.0"]]);
    await status(`DELETE ${SKILL}`, "acme");
    expect([await status(SKILL), await status(`${SKILL}/versions/1.0.0`), await found()]).toEqual([404, 404, []]);
    await status(`POST ${SKILL}/undelete`, "acme");
    await status(`POST ${SKILL}/versions/1.1.0/restore`, "acme");
    expect(await found()).toEqual(["1.1.0"]);
  });

  test("by an admin cannot be undone by the owner", async () => {
    const { status, publishSkill } = await withTwoVersions();
    await status(`DELETE ${SKILL}`, "admin");
    expect([await status(`DELETE ${SKILL}`, "acme"), await status(`POST ${SKILL}/undelete`, "acme")]).toEqual([
      403, 403,
    ]);
    await expect(publishSkill("tides", "2.0.0", skill())).rejects.toThrow(/is deleted/);
    expect(await status(`POST ${SKILL}/undelete`, "admin")).toBe(200);
  });

  test("holds a skill's name for 30 days", async () => {
    const { status, publishSkill } = await withTwoVersions();
    await status(`DELETE ${SKILL}`, "acme");
    await expect(publishSkill("tides", "9.0.0", skill(), { as: "other" })).rejects.toThrow(/held by @acme/);
    skipAhead(31 * 24 * 3_600_000);
    expect(await publishSkill("tides", "9.0.0", skill(), { as: "other" })).toMatchObject({ ok: true });
  });
});

test("a version published under another tag leaves the latest alone", async () => {
  const { publishSkill, call } = await withTwoVersions();
  await publishSkill("tides", "2.0.0-rc.1", skill("Next"), { tags: ["next"] });
  expect((await call(SKILL)).body.skill.tags).toEqual({ latest: "1.1.0", next: "2.0.0-rc.1" });
  expect((await call(`${SKILL}/file?path=SKILL.md&tag=next`)).body).toContain("Next");
  expect((await call(`${SKILL}/file?path=SKILL.md&tag=constructor`)).status).toBe(404);
});

test("a slug that two owners have must be asked for with its owner", async () => {
  const { publishSkill, call } = await withTwoVersions();
  await publishSkill("tides", "9.0.0", skill(), { as: "other" });
  const matches = [{ ref: "@acme/tides" }, { ref: "@other/tides" }];
  expect((await call("/api/v1/download?slug=tides")).body).toMatchObject({ code: "AMBIGUOUS_SKILL_SLUG", matches });
  expect((await call(`${SKILL}?ownerHandle=@Acme`)).body.latestVersion.version).toBe("1.1.0");
});

test("downloads are counted each, and stars and open reports once a handle", async () => {
  const { call, status } = await withTwoVersions();
  for (const as of ["one", "one", "two"]) {
    await call("/api/v1/download?slug=tides");
    await call("HEAD /api/v1/download?slug=tides");
    await call("POST /api/v1/stars/tides", { as });
    await call(`POST ${SKILL}/report`, { as, body: { reason: "Spam" } });
  }
  await call("DELETE /api/v1/stars/tides", { as: "three" });
  expect((await call(SKILL)).body.skill.stats).toMatchObject({ downloads: 3, stars: 2, versions: 2 });

  const queue = "/api/v1/skills/-/reports";
  const { items } = (await call(queue, { as: "admin" })).body;
  expect(items.map(({ reporter }) => reporter.handle)).toEqual(["one", "two"]);
  const triage = `POST ${queue}/${items[0].reportId}/triage`;
  expect([await status(queue, "acme"), await status(triage, "acme", { status: "dismissed" })]).toEqual([403, 403]);
  expect((await call(triage, { as: "admin", body: { status: "dismissed" } })).body.reportCount).toBe(1);
});

test("past a rate limit the answer is 429 with when to retry, and other callers and limits are untouched", async () => {
  const { call } = await startTestRegistry({ rateLimits: { read: [2, 3] } });
  const read = (init) => call("/api/v1/skills", init);
  expect([(await read()).status, (await read({ headers: { authorization: "Bearer clh_other" } })).status]).toEqual([
    200, 200,
  ]);
  const { status, headers } = await read({ headers: { "x-forwarded-for": "127.0.0.9" } });
  expect(status).toBe(429);
  const seconds = headers.get("retry-after");
  expect(Object.fromEntries(headers)).toMatchObject({
    "x-ratelimit-limit": "2",
    "ratelimit-limit": "2",
    "x-ratelimit-remaining": "0",
    "ratelimit-remaining": "0",
    "ratelimit-reset": seconds,
  });
  expect(Math.abs(headers.get("x-ratelimit-reset") - seconds - Date.now() / 1000)).toBeLessThan(20);
  expect((await read({ as: "acme" })).headers.get("ratelimit-limit")).toBe("3");
  expect((await call("/api/v1/download?slug=none")).status).toBe(404);
  skipAhead(61_000);
  expect((await read()).status).toBe(200);
});

test("behind a trusted proxy each client has a limit of its own", async () => {
  const { call } = await startTestRegistry({ rateLimits: { read: [1, 1] }, trustedProxies: ["127.0.0.1"] });
  const from = async (address) => (await call("/api/v1/skills", { headers: { "x-forwarded-for": address } })).status;
  expect([await from("127.0.0.8"), await from("127.0.0.9"), await from("127.0.0.9")]).toEqual([200, 200, 429]);
});

describe("a device login", () => {
  async function begin() {
    const registry = await startTestRegistry();
    const { device_code, user_code } = (await registry.call("POST /api/cli/device/code", { body: {} })).body;
    const answer = async (fields) => {
      const body = new URLSearchParams({ code: user_code.toLowerCase(), answer: "approve", ...fields });
      return (await fetch(`${registry.url}/cli/device`, { method: "POST", body })).status;
    };
    const poll = async () => (await registry.call("POST /api/cli/device/token", { body: { device_code } })).body;
    return { ...registry, answer, poll };
  }

  test("gives one token, which is no admin's, is stored nowhere, and ends with the one that approved it", async () => {
    const { answer, poll, tokenOf, call, store, data } = await begin();
    const parent = tokenOf("admin");
    expect([await answer({ token: "clh_wrong" }), await answer({ token: parent, code: "AAAA" })]).toEqual([401, 404]);
    expect(await poll()).toEqual({ error: "authorization_pending" });
    expect(await answer({ token: parent })).toBe(200);
    const token = (await poll()).access_token;
    expect(await poll()).toEqual({ error: "expired_token" });
    const whoami = () => call("/api/v1/whoami", { headers: { authorization: `Bearer ${token}` } });
    expect((await whoami()).body.user).toMatchObject({ handle: "admin", role: "user" });
    const files = readdirSync(data).filter((name) => name.includes("sqlite") && !name.endsWith("shm"));
    const stored = files.map((name) => readFileSync(join(data, name), "latin1")).join("");
    expect([stored.includes("device login"), stored.includes(token), stored.includes(parent)]).toEqual([
      true,
      false,
      false,
    ]);
    store.tokens.revoke(store.tokens.holder(parent).id);
    expect((await whoami()).status).toBe(401);
  });

  test("that was denied gives none", async () => {
    const { answer, poll } = await begin();
    await answer({ answer: "deny" });
    expect(await poll()).toEqual({ error: "access_denied" });
  });

  test("cannot be approved after ten minutes", async () => {
    const { answer, token } = await begin();
    skipAhead(601_000);
    expect(await answer({ token })).toBe(404);
  });
});

test("a token that the command makes or revokes counts at once on a running server", async () => {
  const { data, call } = await startTestRegistry();
  const { warm } = createHome();
  const tokens = (...args) => warm(["registry", "token", ...args, "--data", data]);
  const token = (await tokens("create", "@Keeper", "--admin")).stdout.trim();
  const whoami = () => call("/api/v1/whoami", { headers: { authorization: `Bearer ${token}` } });
  expect((await whoami()).body.user).toMatchObject({ handle: "keeper", role: "admin" });
  const { stdout } = await tokens("list", "--json");
  expect(stdout).not.toContain(token);
  await tokens("revoke", `${JSON.parse(stdout).tokens.at(-1).id}`);
  expect((await whoami()).status).toBe(401);
});
