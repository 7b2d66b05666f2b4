import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { webAddress } from "../../../extensions/browser/arguments.ts";
import { findChromium } from "../../../extensions/browser/chromium.ts";
import { safeName } from "../../../extensions/browser/files.ts";
import { IDLE_MS, Pool } from "../../../extensions/browser/pool.ts";
import { chooseProfile } from "../../../extensions/browser/profiles.ts";

const owner = { agentId: "main", isOwner: true, isPrivate: true, caps: [], sessionTag: "a" };

test("an address may lack its scheme, and has none but the web's", () => {
  expect(["example.com/a", " localhost:3000", "HTTP://Example.com"].map(webAddress)).toEqual([
    "https://example.com/a",
    "http://localhost:3000/",
    "http://example.com/",
  ]);
  for (const url of ["", "/etc/passwd", " FILE:/etc", "javascript:alert(1)", "data:text/html,a"])
    expect(() => webAddress(url), url).toThrow("only http");
});

test("whatever a site calls its download, the name is one visible file's", () => {
  const pieces = fc.array(fc.oneof(fc.constantFrom("..", "/", "\\", ".", "-", "\n"), fc.string({ unit: "binary" })));
  const holds = (parts) => /^[\p{L}\p{N}][\p{L}\p{N}_.-]*$/u.test(safeName(parts.join("")));
  fc.assert(fc.property(pieces, holds), { seed: 9 });
  expect(safeName("Skill.md")).toBe("Skill.md.txt");
});

test("only the owner's private, uncapped calls get logins or an attached browser", () => {
  const settings = { defaultProfile: "mine", profiles: { mine: { cdpUrl: "http://127.0.0.1:9222" }, work: {} } };
  expect(chooseProfile(undefined, settings, owner).kind).toBe("attached");
  expect(chooseProfile("work", settings, owner).kind).toBe("lasting");
  const guest = { isOwner: false, isPrivate: false };
  const others = [guest, { ...guest, sessionTag: "b" }, { isPrivate: false }, { caps: ["plugin:tides"] }];
  const chosen = others.map((other) => chooseProfile(undefined, settings, { ...owner, ...other }));
  expect(chosen.map(({ kind, cdpUrl }) => cdpUrl ?? kind)).toEqual(Array(4).fill("temporary"));
  expect(new Set(chosen.map(({ key }) => key)).size).toBe(4);
  expect(() => chooseProfile("constructor", settings, owner)).toThrow("no browser profile");
  expect(() => chooseProfile("user", settings, owner)).toThrow("has no address");
});

test("with no Chromium, the error says how to get one", () => {
  vi.stubEnv("PATH", "/nowhere");
  onTestFinished(() => void vi.unstubAllEnvs());
  const remedy = expect.stringMatching(/apt install chromium.*sandbox build --browser/);
  for (const profile of [{}, { executablePath: "/nowhere/chrome" }])
    expect(() => findChromium(profile)).toThrow(expect.objectContaining({ code: "NO_BROWSER", remedy }));
});

test("a browser closes once it is idle, or to make room, and guests take none of the owner's", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const closed = [];
  const pool = new Pool();
  const open = (key) => async () => ({ closed: new Promise(() => {}), close: async () => void closed.push(key) });
  const use = (key, kind) => pool.use({ key, kind }, open(key), async () => {});
  await use("owner", "lasting");
  for (const guest of "abcde") await use(guest, "temporary");
  await vi.advanceTimersByTimeAsync(IDLE_MS - 1);
  expect(closed).toEqual(["a"]);
  await use("owner", "lasting");
  await vi.advanceTimersByTimeAsync(1);
  expect(closed).toEqual([..."abcde"]);
  await vi.advanceTimersByTimeAsync(IDLE_MS);
  expect([closed.at(-1), pool.isEmpty]).toEqual(["owner", true]);
});
