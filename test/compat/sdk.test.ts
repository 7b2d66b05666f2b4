// The functions of OpenClaw's SDK that decide or convert something, called as a plugin calls them.
import { cpSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { incomingOf } from "../../compat/channel/incoming.ts";
import { running } from "../../compat/channel/running.ts";
import { buildChannelInboundEventContext } from "../../compat/channel/turns.ts";
import { type Foreign, host } from "../../compat/host.ts";
import { ownSources } from "../../compat/imports.ts";
import { SDK_MODULES } from "../../compat/plugin-sdk/index.ts";
import { tempFolder } from "../support/temp.ts";

const sdk: Foreign = SDK_MODULES["openclaw/plugin-sdk"];

describe("addresses", () => {
  it.each([
    "127.0.0.1",
    "0x7f.1",
    "2130706433",
    "10.1.2.3",
    "[::1]",
    "::ffff:192.168.0.1",
    "fe80::1",
    "a.localhost.",
    "nas.local",
    "",
    "a b",
  ])("%j is blocked", (name) => expect(sdk.isBlockedHostnameOrIp(name)).toBe(true));

  it.each(["tides.example", "8.8.8.8", "2606:4700::1"])("%j is not", (name) =>
    expect(sdk.isBlockedHostnameOrIp(name)).toBe(false),
  );

  it("a suffix covers its own names over HTTPS, and an empty list none", () => {
    const suffixes = sdk.normalizeHostnameSuffixAllowlist([" *.Tides.example. "]);
    const fits = (url, list = suffixes) => sdk.isHttpsUrlAllowedByHostnameSuffixAllowlist(url, list);
    const urls = [
      "https://tides.example",
      "https://a.tides.example/x",
      "http://tides.example",
      "https://eviltides.example",
    ];
    expect([...urls, "https://tides.example@evil.example", "tides.example"].filter((url) => fits(url))).toEqual(
      urls.slice(0, 2),
    );
    expect(fits(urls[0], [])).toBe(false);
  });

  /** No request is made: the plugin's own `fetch` answers. */
  function redirected(location, policy = undefined) {
    const fetchImpl = vi.fn(async (url, _init) =>
      url.endsWith("/first") ? new Response(null, { status: 307, headers: { location } }) : new Response("there"),
    );
    const init = { method: "POST", body: "words", headers: { authorization: "Bearer token" } };
    return {
      calls: fetchImpl.mock.calls,
      result: sdk.fetchWithSsrFGuard({ url: "https://tides.example/first", init, fetchImpl, policy }),
    };
  }

  it("a guarded fetch follows no redirect to where the plugin's policy forbids", async () => {
    const only = sdk.buildHostnameAllowlistPolicyFromSuffixAllowlist(["tides.example"]);
    for (const { calls, result } of [redirected("http://nas.local/"), redirected("https://evil.example/", only)]) {
      await expect(result).rejects.toBeInstanceOf(sdk.SsrFBlockedError);
      expect(calls).toHaveLength(1);
    }
    expect((await redirected("http://nas.local/", { allowPrivateNetwork: true }).result).finalUrl).toBe(
      "http://nas.local/",
    );
    expect((await redirected("https://a.tides.example/", only).result).finalUrl).toBe("https://a.tides.example/");
    await expect(redirected("/first").result).rejects.toThrow("redirects more than 3 times");
  });

  it("a credential and a body follow a redirect only within their origin", async () => {
    const [near, far] = [redirected("/second"), redirected("https://other.example/")];
    await Promise.all([near.result, far.result]);
    expect(near.calls[1][1]).toMatchObject({ headers: [["authorization", "Bearer token"]], body: "words" });
    expect(far.calls[1][1]).toMatchObject({ headers: [], body: null });
  });
});

it("a secret that was never set matches nothing, and neither does a check that has not finished", () => {
  expect([sdk.safeEqualSecret("", ""), sdk.safeEqualSecret("a", "b"), sdk.safeEqualSecret("a", "a")]).toEqual([
    false,
    false,
    true,
  ]);
  expect(sdk.resolveSingleWebhookTarget(["one"], async () => false)).toEqual({ kind: "none" });
});

it("a room that the plugin's settings shut stays shut", async () => {
  const admission = async (route) => (await sdk.resolveStableChannelMessageIngress({ route })).ingress.admission;
  expect(
    await Promise.all([[{ enabled: false }], { allowed: false }, [{ allowed: true }], undefined].map(admission)),
  ).toEqual(["drop", "drop", "dispatch", "dispatch"]);
});

it("a message is known by its whole id, and its quotation is kept only where the settings allow", () => {
  const facts = {
    ...{ channel: "chirp", sender: { id: "ann" }, conversation: { kind: "group", spaceId: "team" }, route: {} },
    ...{ reply: { to: "room:lobby" }, message: { rawBody: "hi" }, supplemental: { quote: { body: "earlier" } } },
    ...{ messageId: "1", messageIdFull: "the-whole-id" },
  };
  const heard = (more) => incomingOf(buildChannelInboundEventContext({ ...facts, ...more }), "chirp");
  expect(heard({})).toMatchObject({
    id: "the-whole-id",
    chat: { id: "lobby", guildId: "team" },
    quote: { text: "earlier" },
  });
  expect(heard({ contextVisibility: "allowlist" }).quote).toBeUndefined();
});

it("a reply that the plugin only queued is sent at once, and its failure is heard", async () => {
  const chats = { hear: (_context, { deliver }) => deliver({ text: "hi" }, { kind: "final" }) };
  const account: Foreign = { channel: "chirp", id: "default", chats };
  const { promise: finalization, reject } = Promise.withResolvers();
  running.add(account);
  const turn = sdk.dispatchChannelInboundTurn({
    ...{ ctxPayload: {}, delivery: { deliver: () => ({ finalization }) } },
    dispatcherOptions: { onSettled: () => reject(new Error("Refused")) },
  });
  await expect(turn.finally(() => running.delete(account))).rejects.toThrow("Refused");
});

describe("Markdown", () => {
  it("becomes text with spans, and is written again with a service's markers", () => {
    const marked = sdk.markdownToIR("# Tides\n\n**High _at_ [six](https://t.example)** & `x`\n\n1. a\n   - b\n2. c", {
      headingStyle: "bold",
    });
    const styleMarkers = { bold: { open: "<b>", close: "</b>" }, italic: { open: "<i>", close: "</i>" } };
    const buildLink = (link) => ({ ...link, open: `<a ${link.href}>`, close: "</a>" });
    expect(sdk.renderMarkdownWithMarkers(marked, { styleMarkers, buildLink, escapeText: sdk.escapeHtml })).toBe(
      "<b>Tides</b>\n\n<b>High <i>at</i> <a https://t.example>six</a></b> &amp; x\n\n1. a\n  • b\n2. c",
    );
  });

  it("stripped, keeps code, lines and addresses", () => {
    expect(sdk.stripMarkdown("**a**\nb [c](https://t.example)\n\n```sh\nrm *x*\n```\n\nsnake_case_name")).toBe(
      "a\nb c (https://t.example)\n\nrm *x*\n\nsnake_case_name",
    );
  });

  it("loses no text between its markers", () => {
    const pieces = fc.array(fc.constantFrom("**", "*", "~~", "`", "\n", "\n\n", "> ", "- ", "[a](b)", "x", " "), {
      maxLength: 20,
    });
    const marker = { open: "{", close: "}" };
    const options = {
      styleMarkers: { bold: marker, italic: marker, code: marker, blockquote: marker },
      escapeText: String,
    };
    const isWhole = (parts) => {
      const marked = sdk.markdownToIR(parts.join(""));
      return sdk.renderMarkdownWithMarkers(marked, options).replace(/[{}]/g, "") === marked.text;
    };
    fc.assert(fc.property(pieces, isWhole), { seed: 11, numRuns: 50 });
  });
});

it("a keyed store drops its oldest and its expired, and is read again by a later process", async () => {
  host.stateDir = tempFolder();
  const store = sdk.openKeyedStore({ namespace: "../chats", maxEntries: 2 });
  for (const key of ["a", "b", "c"]) await store.register(key, { key });
  expect([await store.registerIfAbsent("c", 1), await store.lookup("a"), await store.consume("b")]).toEqual([
    false,
    undefined,
    { key: "b" },
  ]);
  await store.register("d", 1, { ttlMs: -1 });
  const later = tempFolder();
  cpSync(host.stateDir, later, { recursive: true });
  host.stateDir = later;
  expect(sdk.openSyncKeyedStore({ namespace: "../chats", maxEntries: 2 }).entries()).toMatchObject([
    { key: "c", value: { key: "c" } },
  ]);
});

it("a plugin's code is read in a hidden folder too, and not in its libraries", () => {
  const folder = tempFolder({ "index.js": "", "dist/.setup/channel.mjs": "", "node_modules/a/.hidden/index.js": "" });
  expect([...ownSources(folder)].map(([path]) => path).sort()).toEqual(["dist/.setup/channel.mjs", "index.js"]);
});

it.each(["readProviderTextResponse", "readProviderJsonResponse"])(
  "%s keeps to the plugin's own limit",
  async (name) => {
    const read = (size, maxBytes) => sdk[name](new Response("{}".padEnd(size)), "It", { maxBytes });
    await expect(read(11, 10)).rejects.toThrow("more than 10 bytes");
    await expect(read(17 * 2 ** 20, 2 ** 25).then(() => "read")).resolves.toBe("read");
  },
);
