// Where one module cuts or refuses a text or a list on its way to a model, the owner or a service.
import { expect, test } from "vitest";
import { describeChannels } from "../../../compat/channel/describe.ts";
import { apiHostsIn } from "../../../compat/channel/places.ts";
import { describeProviders, registerProvider } from "../../../compat/providers.ts";
import { parseSkillFile } from "../../../core/context/skills/skill-file.ts";
import { partsOf } from "../../../core/gateway/channels/text/parts.ts";
import { readHook } from "../../../core/host/hook-folders/folder.ts";
import { OWNER } from "../../../core/lanes/run.ts";
import { runSpender } from "../../../core/lanes/spending/spender.ts";
import { questionFor } from "../../../extensions/acp/permissions.ts";
import { note } from "../../../extensions/acp/updates.ts";
import { removeReaction } from "../../../extensions/feishu/reactions.ts";
import { actionsFor as matrixActions } from "../../../extensions/matrix/actions.ts";
import { elicit } from "../../../extensions/mcp/elicit.ts";
import { listTools } from "../../../extensions/mcp/tools.ts";
import { parseQuery } from "../../../extensions/memory-core/query.ts";
import { termsOf } from "../../../extensions/memory-core/terms.ts";
import { publishMenu } from "../../../extensions/telegram/menu.ts";
import { readPackageText } from "../../../registry/analysis/package-text.ts";
import { propose } from "../../../registry/analysis/proposal.ts";
import { findNeeds } from "../../../registry/install/openclaw/needs.ts";
import { fitToolSchema } from "../../../sdk/provider/tool-schema.ts";
import { passOn } from "../../../sdk/unattended.ts";
import { tempFolder } from "../../support/temp.ts";
import { times } from "../inputs.ts";
import { countIn } from "../outcomes.ts";

const LONG = "z".repeat(30_000);
const propertiesOf = (count, name) => Object.fromEntries(times(count, (at) => [name(at), { type: "string" }]));

test("what an MCP server asks, and the name of its tool", async () => {
  const asked = [];
  const form = (size) => ({ message: LONG, requestedSchema: { properties: { a: { default: "a".repeat(size) } } } });
  const answer = async (size) => (await elicit(form(size), { ask: async (text) => asked.push(text) })).action;
  expect([await answer(400), await answer(600)]).toEqual(["accept", "decline"]);
  expect(asked.map((text) => countIn(text, "z"))).toEqual([500]);

  const tools = [1000, 1001].map((size) => ({ name: "a".repeat(size), inputSchema: {} }));
  const client = { getServerCapabilities: () => ({ tools: {} }), request: async () => ({ tools }) };
  expect((await listTools(client, {})).map(({ name }) => name.length)).toEqual([1000]);
});

test("what an ACP agent asks and notes", async () => {
  const [one, other] = await Promise.all(["a", "b"].map((end) => questionFor({ title: LONG + end }, "/")));
  expect([one.indexOf("\n["), one === other]).toEqual([900, false]);
  expect(note(LONG).text).toHaveLength(8000);
});

test("the main session's copy of what a job sends", async () => {
  const { text, ...rest } = await passOn({ runs: { announce: async (words) => words } }, { text: LONG, from: "a" });
  expect([text.length, countIn(JSON.stringify(rest), "z")]).toEqual([LONG.length, 2000]);
});

test("the clues of a query, and a word's length", () => {
  expect(parseQuery(times(300, (at) => `w${at}`).join(" ")).clues).toHaveLength(96);
  expect(Math.max(...[...termsOf(LONG)].map((term) => countIn(term, "z")))).toBe(128);
});

test("the required keys of a combined schema", () => {
  const properties = propertiesOf(500, (at) => `k${at}`);
  expect(fitToolSchema({ allOf: [{ properties, required: Object.keys(properties) }] }).required).toHaveLength(100);
});

test("the runs in a row that count as asked for", () => {
  const runAt = (at) => ({
    lane: "main",
    options: {},
    ...(at ? { sender: "plugin:a", parentId: `${at - 1}` } : OWNER),
  });
  const isBackground = (at) =>
    runSpender({ sessionKey: "agent:main:a", ...runAt(at) }, "chat", (id) => runAt(+id)).isBackground;
  expect([5, 6].map(isBackground)).toEqual([false, true]);
});

test("a reply of short lines, in messages that may be long", () => {
  const parts = partsOf("a\n".repeat(90_000), { textLimit: 100_000, maxLines: 1 });
  expect(parts.length).toBeLessThan(250);
  expect(parts.at(-1).text).toContain("too long");
});

test("a skill's name, and a hook's description", () => {
  expect(parseSkillFile(`---\nname: ${LONG}\n---\n`, "a").name).toMatch(/^z{127,128}…?$/);
  const root = tempFolder({
    "HOOK.md": `---\nname: a\ndescription: ${LONG}\nmetadata: {"openclaw":{"events":["command:new"]}}\n---\n`,
    "handler.js": "export default () => {};",
  });
  expect(/z{99,}/.exec(JSON.stringify(readHook(root, root, "a")))[0]).toHaveLength(1000);
});

test("Telegram's menu", async () => {
  const commands = times(101, (at) => ({ name: `c${at}`, description: LONG }));
  const sent = [];
  await publishMenu({ commands, settings: {}, async save() {} }, async (_, menu) => sent.push(...menu.commands), {});
  expect(sent.map(({ description }) => description.length)).toEqual(Array(100).fill(256));
});

test("a list of reactions without end", async () => {
  let pages = 0;
  const api = { call: async () => ++pages && { has_more: true, page_token: "a", chunk: [], next_batch: "a" } };
  await removeReaction(api, "1", "👍");
  expect(pages).toBe(20);
  const rooms = { me: "@me:a", idOf: async (id) => id, async describe() {} };
  await matrixActions(api, {}, async () => rooms).react({ chat: "!a:a", messageId: "1", emoji: "👍", remove: true });
  expect(pages).toBe(40);
});

test("the hosts and secrets that are proposed for a package", async () => {
  const line = (at) => `curl -H "Authorization: Bearer $TIDE${at}_TOKEN" https://api.tide${at}.org/v1\n`;
  const { files } = await readPackageText(
    tempFolder({ "SKILL.md": "Run `run.sh`", "run.sh": times(40, line).join("") }),
  );
  const { net, secrets, warnings } = propose(files, { env: [] });
  expect([net.length, Object.keys(secrets).length]).toEqual([8, 6]);
  expect(JSON.stringify(warnings)).toContain("40 hosts");
});

test("what is taken from an OpenClaw plugin's settings, channel and provider", async () => {
  const needs = (properties) => findNeeds({ id: "a", configSchema: { properties } }, tempFolder());
  const keys = async (properties) => Object.keys((await needs(properties)).keys).length;
  const tokens = propertiesOf(99, (at) => `s${at}Token`);
  const behind = (count) => ({ ...propertiesOf(count, (at) => `s${at}`), apiKey: { type: "string" } });
  expect([await keys(tokens), await keys(behind(499)), await keys(behind(500))]).toEqual([20, 1, 0]);
  const urls = Object.fromEntries(
    times(99, (at) => [`s${at}Url`, { type: "string", default: `https://tide${at}.org` }]),
  );
  expect(countIn(JSON.stringify((await needs(urls)).permissions.net), "tide")).toBe(10);

  const { channels } = describeChannels([{ id: "a", configSchema: { schema: { properties: tokens } } }], tempFolder());
  expect(channels[0].settings).toHaveLength(30);
  expect(apiHostsIn(times(99, (at) => `"https://api.tide${at}.org"`).join())).toHaveLength(10);

  const provider = {
    baseUrl: "https://a.example",
    api: "openai-completions",
    models: times(999, (at) => ({ id: `m${at}` })),
  };
  registerProvider({ id: "a", catalog: { run: async () => ({ provider }) } });
  expect((await describeProviders()).providers[0].models).toHaveLength(200);
});
