// What each channel makes of an event with too much in it. The function that reads the event is called by itself.
import { Value } from "typebox/value";
import { expect, test, vi } from "vitest";
import { incomingOf as fromRow } from "../../../extensions/bluebubbles/incoming.ts";
import { incomingOf as fromRobot } from "../../../extensions/dingtalk/incoming.ts";
import { attachmentsOf as discordFiles } from "../../../extensions/discord/attachments.ts";
import { readContent } from "../../../extensions/feishu/content.ts";
import { Reader } from "../../../extensions/matrix/incoming.ts";
import { fromPost } from "../../../extensions/mattermost/incoming.ts";
import { fromActivity } from "../../../extensions/msteams/incoming.ts";
import { fromMessage } from "../../../extensions/slack/incoming.ts";
import { fromMessages } from "../../../extensions/telegram/incoming.ts";
import { incomingOf as fromBot } from "../../../extensions/wecom/bot-incoming.ts";
import { incomingOf as fromWhatsApp } from "../../../on-demand/whatsapp/incoming.ts";
import { IncomingMessage } from "../../../sdk/protocol/channel.ts";
import { times } from "../inputs.ts";
import { countIn } from "../outcomes.ts";

vi.mock("baileys", () => import("../../stand-ins/baileys.js"));

const many = (each) => times(500, (at) => each(`f${at}`));
const progress = { hasSpokenIn: () => false };
const LONG = "z".repeat(300_000);

const teams = (more) =>
  fromActivity(
    { id: "1", from: { id: "a" }, recipient: { id: "me" }, conversation: { id: "a" }, ...more },
    { settings: {} },
    { isInlineImage: () => true },
  );
const slack = (more) =>
  fromMessage(
    { channel: "D1", ts: "1", user: "U1", ...more },
    { me: { user_id: "U0" }, progress, directory: { nameOf: async () => "Ann" } },
  );
const wecom = (pieces) => fromBot({ msgid: "1", from: { userid: "a" }, msgtype: "mixed", mixed: { msg_item: pieces } });
const numbered = (at) => `${15550000000 + at}@s.whatsapp.net`;
const whatsapp = (message, id = "1") =>
  fromWhatsApp(
    { key: { id, remoteJid: "1200@g.us", participant: numbered(1) }, message },
    { user: { id: numbered(0) } },
    { selfChatMode: false },
  );

const WITH_FILES = {
  BlueBubbles: () =>
    fromRow(
      { guid: "1", handle: { address: "a" }, chats: [{ guid: "a" }], attachments: many((guid) => ({ guid })) },
      { info: async () => ({}) },
      false,
    ),
  DingTalk: () => fromRobot({ content: { richText: many((downloadCode) => ({ downloadCode })) } }),
  Discord: () => ({ attachments: discordFiles({ attachments: many((id) => ({ id, filename: id })) }) }),
  Feishu: () => readContent("1", "post", JSON.stringify({ content: [many((image_key) => ({ image_key }))] })),
  Mattermost: () =>
    fromPost(
      { user_id: "a", channel_id: "a", type: "", message: "", metadata: { files: many((id) => ({ id })) } },
      { api: { recall: async () => ({ type: "D" }) }, progress, me: { id: "me", username: "me" } },
    ),
  Slack: () => slack({ files: many((id) => ({ id })) }),
  Teams: () => teams({ attachments: many((contentUrl) => ({ contentType: "image/png", contentUrl })) }),
  Telegram: () =>
    fromMessages(
      many((file_id) => ({ chat: { id: 1 }, from: { id: 1, first_name: "Ann" }, document: { file_id } })),
      { id: 2, username: "me" },
    ),
  WeCom: () => wecom(many((url) => [{ text: { content: "a" } }, { image: { url } }]).flat()),
};

test.each(Object.keys(WITH_FILES))("too many attachments, from %s", async (name) => {
  const { attachments } = await WITH_FILES[name]();
  expect(attachments.map(({ ref }) => /f\d+/.exec(ref)[0])).toEqual(times(20, (at) => `f${at}`));
});

test("a long text from WhatsApp and Teams", async () => {
  const quoting = { text: LONG, contextInfo: { quotedMessage: { conversation: LONG } } };
  const entities = [{ type: "quotedReply", quotedReply: { preview: LONG } }];
  for (const message of [await whatsapp({ extendedTextMessage: quoting }), teams({ text: LONG, entities })]) {
    expect([message.text.length, message.quote.text.length]).toEqual([200_000, 200_000]);
    expect(Value.Check(IncomingMessage, JSON.parse(JSON.stringify(message)))).toBe(true);
  }
});

test("the mentions that are given names", async () => {
  expect(countIn((await slack({ text: many((id) => `<@U${id}>`).join(" ") })).text, "Ann")).toBe(10);

  const mentionedJid = [...times(500, (at) => numbered(at + 1)), numbered(0)];
  const text = mentionedJid.map((jid) => `@${Number.parseInt(jid, 10)}`).join(" ");
  const heard = await whatsapp({ extendedTextMessage: { text, contextInfo: { mentionedJid } } });
  expect([countIn(heard.text, "@+"), heard.isMention]).toEqual([50, true]);
});

test("an id or a file's address that is too long", async () => {
  const matrix = new Reader({ settings: {} }, {}, { me: "@me:a", nameOf: async () => "Ann" }, progress);
  for (const read of [
    (id) => whatsapp({ conversation: "a" }, id),
    (event_id) => matrix.read("!a:a", {}, { event_id, sender: "@a:a", content: { body: "a" } }),
  ])
    expect([(await read("a".repeat(200))).text, await read("a".repeat(201))]).toEqual(["a", undefined]);

  const attachments = [4000, 4097].map((size) => ({ contentType: "image/png", contentUrl: "a".repeat(size) }));
  expect(teams({ attachments }).attachments).toHaveLength(1);
  const [{ ref }] = (await whatsapp({ documentMessage: { directPath: LONG } })).attachments;
  expect(JSON.parse(ref).path).toHaveLength(1000);
});
