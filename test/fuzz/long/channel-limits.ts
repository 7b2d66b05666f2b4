// The limits of single channels, against their services' stand-ins.
import { expect, test } from "vitest";
import { bluebubbles } from "../../../extensions/bluebubbles/index.ts";
import { dingtalk } from "../../../extensions/dingtalk/index.ts";
import { actionsFor as discordActions } from "../../../extensions/discord/actions.ts";
import { Progress as DiscordProgress } from "../../../extensions/discord/progress.ts";
import { matrix } from "../../../extensions/matrix/index.ts";
import { Progress as MatrixProgress } from "../../../extensions/matrix/progress.ts";
import { mattermost } from "../../../extensions/mattermost/index.ts";
import { Progress as MattermostProgress } from "../../../extensions/mattermost/progress.ts";
import { msteams } from "../../../extensions/msteams/index.ts";
import { actionsFor as slackActions } from "../../../extensions/slack/actions.ts";
import { Api as SlackApi } from "../../../extensions/slack/api.ts";
import { Progress as SlackProgress } from "../../../extensions/slack/progress.ts";
import { bot } from "../../../extensions/wecom/bot.ts";
import { RecentMessages } from "../../../on-demand/whatsapp/recent.ts";
import { startBlueBubbles } from "../../stand-ins/bluebubbles.ts";
import { startDingTalk } from "../../stand-ins/dingtalk.ts";
import { startMatrix } from "../../stand-ins/matrix.ts";
import { startMattermost } from "../../stand-ins/mattermost.ts";
import { idOf, startTeams } from "../../stand-ins/msteams.ts";
import { startSlack } from "../../stand-ins/slack.ts";
import { startWeComBot } from "../../stand-ins/wecom-bot.ts";
import { channelRig, fileWith } from "../../support/channel-rig.ts";
import { startEveryChannel } from "../../support/every-channel.ts";
import { onEnd } from "../../support/lifetime.ts";
import { listen } from "../../support/mcp.ts";
import { scenario } from "../../support/scenario.ts";
import { MIB, times } from "../inputs.ts";

const CUTTING = ["signal", "bluebubbles", "mattermost", "feishu", "dingtalk", "wecom"];
const account = () => ({ saved: null, async save() {} });

test("a long text through each channel that cuts it", async () => {
  const slack = await startSlack();
  onEnd(() => slack.close());
  const channels = (await startEveryChannel()).filter(({ id }) => CUTTING.includes(id));
  channels.push({ id: "slack", service: slack, from: "U501" });
  const blocks = channels.map(({ id, service }) => [id, { ...service.config, dmPolicy: "open", allowFrom: ["*"] }]);
  const config = { channels: Object.fromEntries(blocks) };
  const { client, model } = await scenario({ config, respond: () => "NO_REPLY" });
  const states = async () =>
    Object.values((await client.request("channels.status")).channels).map(({ state }) => state);
  await expect.poll(states).toEqual(channels.map(() => "connected"));
  for (const { service, from } of channels) await service.say({ from, text: "z".repeat(300_000) });
  const lengths = () => model.requests.map(({ lastUserText }) => /z{99,}/.exec(lastUserText)[0].length);
  await expect.poll(lengths).toEqual(channels.map(() => 200_000));
});

test("what Matrix and Mattermost read back after a break", async () => {
  const [rooms, posts] = [await startMatrix(), await startMattermost()];
  posts.addUser("ann");
  const { homeserver, accessToken } = rooms.config;
  const { baseUrl, botToken } = posts.config;
  Object.assign(rooms, { timelineLimit: 1, pageSize: 1000 });
  const began = Date.now() - 60_000;
  const rigs = [
    [
      channelRig(matrix, rooms, { settings: { homeserver }, secrets: { MATRIX_ACCESS_TOKEN: accessToken } }),
      (at) => rooms.say({ from: "@ann:harbour.test", group: "!harbour:harbour.test", text: `${at}` }),
    ],
    [
      channelRig(mattermost, posts, { settings: { baseUrl }, secrets: { MATTERMOST_BOT_TOKEN: botToken } }),
      (at) => posts.say({ from: "ann", group: "docks", text: `${at}`, create_at: began + at }),
    ],
  ];
  for (const [rig, say] of rigs) {
    say(0);
    (await rig.listen()).stop();
    times(2500, (at) => say(at + 1));
    await rig.listen();
    await expect.poll(() => rig.texts().at(-1)).toBe("2500");
    // Matrix's sync brings the newest by itself.
    expect([2000, 2001]).toContain(rig.texts().length);
  }
});

test("a list of Slack's that has no end", async () => {
  const page = { ok: true, messages: Array(200).fill({}), response_metadata: { next_cursor: "a" } };
  const { url } = await listen((_request, response) => response.end(JSON.stringify(page)));
  const api = new SlackApi({
    settings: { apiRoot: url },
    secrets: { SLACK_BOT_TOKEN: "a" },
    signal: new AbortController().signal,
  });
  expect(await api.list("conversations.history", "messages", {})).toHaveLength(2000);
});

test("the threads, chats and messages that a channel remembers", async () => {
  const posts = new MattermostProgress(account());
  await posts.begin("bot", async () => 0);
  const slack = new SlackProgress(account());
  const place = (thread) => ({ channel: "a", thread });
  for (const [progress, threadOf] of [
    [new MatrixProgress(account()), String],
    [posts, String],
    [slack, (at) => place(`${at}`)],
  ]) {
    for (let at = 0; at < 1500; at++) await progress.noteSpoken(threadOf(at));
    expect([500, 499].map((at) => progress.hasSpokenIn(threadOf(at)))).toEqual([true, false]);
  }

  const [discord, whatsapp] = [new DiscordProgress(account(), "bot"), new RecentMessages()];
  for (const id of times(1000, String)) {
    await slack.noteHeard(place(id), "1");
    discord.noteDirectChat(id);
    whatsapp.add("a", { key: { id } });
  }
  const quotable = times(1000, String).filter((id) => whatsapp.find("a", id));
  expect([slack.places, discord.state.directChats, quotable].map(({ length }) => length)).toEqual([50, 500, 500]);
});

test("the files that Teams holds for people to accept", async () => {
  const service = Object.assign(await startTeams(), { acceptsFiles: false });
  const { appPassword, ...settings } = service.config;
  const { act, webhook } = channelRig(msteams, service, {
    settings,
    secrets: { MSTEAMS_APP_PASSWORD: appPassword },
  }).open();
  service.post = webhook;
  await webhook(service.requestFor(service.activityFrom({ from: "ann", text: "hello" }), {}));
  const file = {
    chat: `a:${idOf("ann")}`,
    name: "a.bin",
    mimeType: "application/octet-stream",
    bytes: Buffer.alloc(12 * MIB),
  };
  for (let count = 0; count < 5; count++) await act("sendFile", file);
  const [first, second] = service.sent;
  for (const offer of [first, second]) service.answerOffer(offer);
  await expect.poll(() => second.file?.bytes.length).toBe(12 * MIB);
  await expect.poll(() => service.sent.map(({ plain }) => plain).join()).toContain("no longer hold it");
  expect(first.file).toBeUndefined();
});

test("the edits of an iMessage", async () => {
  const service = await startBlueBubbles();
  const { serverUrl, password } = service.config;
  const secrets = { BLUEBUBBLES_PASSWORD: encodeURIComponent(password) };
  const { act } = channelRig(bluebubbles, service, { settings: { serverUrl }, secrets }).open();
  const chat = "+15550000777";
  const { messageId } = await act("send", { chat, text: "a" });
  const failures = [];
  for (let at = 0; at < 6; at++)
    failures.push((await act("edit", { chat, messageId, text: `${at}` })).failure?.message);
  expect(failures).toEqual([...Array(5).fill(undefined), expect.stringContaining("edited 5 times")]);
});

test("a button's label on Discord and Slack", async () => {
  const sent = [];
  const api = { call: async (...request) => sent.push(JSON.stringify(request)) && {} };
  const slack = { api, directory: { idOf: async (id) => id }, progress: { async noteSpoken() {} } };
  for (const { send } of [discordActions(api, {}, false), slackActions({ settings: {} }, slack)])
    await send({ chat: "123456789012345678", text: "a", buttons: [{ label: "z".repeat(999), command: "/a" }] });
  expect(sent.map((request) => /z{9,}/.exec(request)[0].length)).toEqual([80, 75]);
});

test("WeCom's buttons, and a file from there", async () => {
  const service = await startWeComBot();
  const { act, download } = await channelRig(bot, service, {
    secrets: { WECOM_SECRET: service.config.secret },
  }).listen();
  await act("send", {
    chat: "user:ann",
    text: "a",
    buttons: times(9, (at) => ({ label: "a", command: `/pick${at}` })),
  });
  expect(new Set(JSON.stringify(service.cards).match(/pick\d/g)).size).toBe(6);
  const statusOf = async (size) =>
    (await download({ ref: JSON.stringify(service.store(fileWith("a", "a".repeat(size)))) })).status;
  expect([await statusOf(20 * MIB), await statusOf(21 * MIB)]).toEqual([200, 413]);
});

test("the outsiders whose address DingTalk's channel keeps", async () => {
  const service = await startDingTalk();
  const rig = channelRig(dingtalk, service, { secrets: { DINGTALK_CLIENT_SECRET: service.config.clientSecret } });
  const { act } = await rig.listen();
  for (let at = 0; at < 1001; at++)
    await service.say({ from: `o${at}`, text: "a", more: { senderStaffId: undefined } });
  await expect.poll(() => rig.received.length).toBe(1001);
  for (const { chat } of rig.received.slice(0, 2)) await act("send", { chat: chat.id, text: "a" });
  expect(service.sent.map(({ via }) => via)).toEqual(["direct", "session"]);
});
