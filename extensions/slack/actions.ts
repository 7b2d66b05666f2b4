// What claw does in a chat. The core splits, orders and retries; each action here is tried once.
import type { Button, KnownBlock } from "@slack/types";
import {
  type ChannelAccount,
  type ChannelActions,
  type ChannelConnection,
  type ChannelOutcome,
  type Destination,
  emojiName,
  type Wording,
} from "claw/sdk";
import { failureOf, reasonOf } from "./failure.ts";
import { upload } from "./files.ts";
import type { Workspace } from "./incoming.ts";
import type { Place } from "./progress.ts";
import { escaped } from "./text.ts";
import { WorkSigns } from "./working.ts";

const MAX_LABEL_CHARS = 75;

/** A slash command has an id, but no message to reply or react to. */
const asTimestamp = (id: string | undefined): string | undefined => (id && /^\d+\.\d+$/.test(id) ? id : undefined);

function blocksOf({ text, isPlain, buttons = [] }: Wording): KnownBlock[] {
  if (buttons.length === 0) return [];
  const elements = buttons.map(
    ({ label, command }, index): Button => ({
      type: "button",
      action_id: `claw-${index}`,
      text: { type: "plain_text", text: label.slice(0, MAX_LABEL_CHARS).toWellFormed() },
      value: command,
    }),
  );
  return [
    // Without `verbatim`, Slack looks for names to notify.
    { type: "section", text: isPlain ? { type: "plain_text", text } : { type: "mrkdwn", text, verbatim: true } },
    { type: "actions", elements },
  ];
}

export function actionsFor(
  { settings }: ChannelAccount,
  { api, directory, progress }: Omit<Workspace, "me">,
): Pick<ChannelConnection, keyof ChannelActions> {
  const signs = new WorkSigns(api, settings.typingReaction);
  // Slack fetches a link to preview it, which would carry off whatever a model was talked into putting there.
  const unfurls = settings.linkPreview === true;

  /** Only `<@…>` and `<!…>` notify anybody, given `parse: none`, and marked-up text has its `<` escaped already. */
  const bodyOf = ({ text, isPlain, withoutPreviews }: Wording): Record<string, string | boolean> => ({
    text: isPlain ? escaped(text) : text,
    mrkdwn: !isPlain,
    parse: "none",
    unfurl_links: unfurls && !withoutPreviews,
    unfurl_media: unfurls && !withoutPreviews,
  });

  /** `done` are the errors which say that an earlier try had worked. */
  async function attempt(
    { chat, thread }: Destination,
    act: (place: Place) => Promise<unknown>,
    done: string[] = [],
  ): Promise<ChannelOutcome> {
    try {
      const result = await act({ channel: await directory.idOf(chat), thread });
      return { messageId: (result as { ts?: string } | undefined)?.ts };
    } catch (error) {
      return done.includes(reasonOf(error)) ? {} : { failure: failureOf(error) };
    }
  }

  /** Slack's only way to reply to a message is in its thread. */
  function post(
    action: Destination & { replyTo?: string | undefined },
    act: (place: Place) => Promise<unknown>,
  ): Promise<ChannelOutcome> {
    return attempt(action, async (asked) => {
      const place = { ...asked, thread: asked.thread ?? asTimestamp(action.replyTo) };
      // First, as somebody may answer before Slack has.
      await progress.noteSpoken(place);
      const result = await act(place);
      signs.clear(asked);
      return result;
    });
  }

  return {
    send: (action, signal) =>
      post(action, ({ channel, thread }) => {
        const blocks = action.buttons?.length ? blocksOf(action) : undefined;
        return api.call("chat.postMessage", { channel, thread_ts: thread, ...bodyOf(action), blocks }, signal);
      }),
    sendFile: (action, signal) => post(action, (place) => upload(action, place, api, signal)),
    edit: (action, signal) =>
      attempt(action, async (place) => {
        // An empty list takes away the blocks that it had.
        const change = { channel: place.channel, ts: action.messageId, ...bodyOf(action), blocks: blocksOf(action) };
        const result = await api.call("chat.update", change, signal);
        signs.clear(place);
        return result;
      }),
    delete: (action, signal) =>
      attempt(action, ({ channel }) => api.call("chat.delete", { channel, ts: action.messageId }, signal), [
        "message_not_found",
      ]),
    async react(action, signal) {
      const { emoji, messageId: timestamp, remove } = action;
      const name = emojiName(emoji);
      if (!name)
        return { failure: { kind: "rejected", message: `Give ${emoji} by its name in Slack, written as :name:` } };
      const method = remove ? "reactions.remove" : "reactions.add";
      return attempt(action, ({ channel }) => api.call(method, { channel, timestamp, name }, signal), [
        "already_reacted",
        "no_reaction",
      ]);
    },
    typing: (action) =>
      attempt(action, async (place) => {
        const timestamp = asTimestamp(action.messageId);
        if (timestamp) signs.show(place, timestamp);
      }),
  };
}
