// What claw does in a chat. The core splits, orders and retries; each action here is tried once.
import {
  type ChannelActions,
  type ChannelConnection,
  type ChannelOutcome,
  type Destination,
  htmlOf,
  outcomeOf,
  plainOf,
  ServiceRefusal,
  urlPath,
  type Wording,
} from "claw/sdk";
import type { Connector } from "./connector.ts";
import type { Files } from "./files.ts";

const REACTIONS: Record<string, string> = {
  "👍": "like",
  "❤": "heart",
  "👀": "1f440_eyes",
  "✅": "2705_whiteheavycheckmark",
  "🚀": "launch",
  "📌": "1f4cc_pushpin",
};

/** Nobody is notified without a `mention` entity, and none is ever sent. */
function activityOf(wording: Wording): object {
  if (!wording.buttons?.length) return { type: "message", textFormat: "xml", text: htmlOf(wording) };
  // Text beside a card would become a second message. A TextRun, unlike a TextBlock, is not read as Markdown.
  const body = plainOf(wording)
    .split("\n")
    .map((line) => ({ type: "RichTextBlock", spacing: "None", inlines: [{ type: "TextRun", text: line || " " }] }));
  const actions = wording.buttons.map(({ label, command }) => ({
    type: "Action.Submit",
    title: label,
    data: { clawCommand: command },
  }));
  const content = { type: "AdaptiveCard", version: "1.2", body, actions };
  return { type: "message", attachments: [{ contentType: "application/vnd.microsoft.card.adaptive", content }] };
}

export function actionsFor(connector: Connector, files: Files): Pick<ChannelConnection, keyof ChannelActions> {
  function attempt(
    { chat, thread, replyTo }: Destination & { replyTo?: string | undefined },
    signal: AbortSignal,
    act: (conversation: string) => Promise<unknown>,
  ): Promise<ChannelOutcome> {
    return outcomeOf(async () => {
      if (chat.startsWith("user:")) return act(await connector.directWith(chat.slice("user:".length), signal));
      // Only a team's channels have threads.
      const root = thread ?? (/@thread\.(tacv2|skype)$/.test(chat) ? replyTo : undefined);
      return act(root ? `${chat};messageid=${root}` : chat);
    });
  }

  return {
    send: (action, signal) =>
      attempt(action, signal, (chat) =>
        connector.post(chat, { ...activityOf(action), replyToId: action.replyTo }, signal),
      ),
    sendFile: (action, signal) => attempt(action, signal, (chat) => files.send(action, chat, signal)),
    edit: (action, signal) =>
      attempt(action, signal, (chat) =>
        connector.call(
          "PUT",
          urlPath`/${chat}/activities/${action.messageId}`,
          { ...activityOf(action), id: action.messageId },
          signal,
        ),
      ),
    delete: (action, signal) =>
      attempt(action, signal, (chat) =>
        connector
          .call("DELETE", urlPath`/${chat}/activities/${action.messageId}`, undefined, signal)
          .catch((error: unknown) => {
            // An earlier try had worked.
            if (Object(error).reason !== "ActivityNotFoundInConversation") throw error;
          }),
      ),
    react: (action, signal) =>
      attempt(action, signal, async (chat) => {
        const { emoji, messageId, remove } = action;
        const name = /^:?(\w+):?$/.exec(emoji)?.[1] ?? REACTIONS[emoji.replace(/\ufe0f|\p{Emoji_Modifier}/gu, "")];
        if (!name)
          throw new ServiceRefusal(
            400,
            `Teams takes ${Object.keys(REACTIONS).join(" ")}, or a reaction's id written as :id:`,
          );
        await connector.call(
          remove ? "DELETE" : "PUT",
          urlPath`/${chat}/activities/${messageId}/reactions/${name}`,
          undefined,
          signal,
        );
      }),
    typing: (action, signal) =>
      attempt(action, signal, async (chat) => void (await connector.post(chat, { type: "typing" }, signal))),
  };
}
