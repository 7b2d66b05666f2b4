// What claw does in a chat. The core splits, orders and retries; each action here is tried once.
import {
  type ChannelActions,
  type ChannelConnection,
  emojiName,
  outcomeOf,
  type Posting,
  ServiceRefusal,
  urlPath,
  type Wording,
} from "claw/sdk";
import type { Chat, FileInfo, Post, User } from "./api.ts";
import type { Site } from "./incoming.ts";
import { messageOf, withLinks } from "./text.ts";

const ID = /^[a-z0-9]{26}$/;
/** The server fetches no link or image of a post that has it, but the mobile app then opens none either. */
const NO_PREVIEWS = { unsafe_links: "true" };

export function actionsFor(
  { account, api, progress }: Omit<Site, "me">,
  whoAmI: () => Promise<User>,
): Pick<ChannelConnection, keyof ChannelActions> {
  const directChats = new Map<string, string>();

  function contentOf(wording: Wording): { message: string; props?: object } {
    const written = messageOf(wording);
    if (wording.withoutPreviews) return { message: written, props: NO_PREVIEWS };
    if (account.settings.linkPreview === true) return { message: written };
    const { message, hasBare } = withLinks(written);
    return hasBare ? { message, props: NO_PREVIEWS } : { message };
  }

  async function directWith(user: string): Promise<string> {
    const id =
      directChats.get(user) ?? (await api.call<Chat>("POST", "/channels/direct", [(await whoAmI()).id, user])).id;
    directChats.set(user, id);
    return id;
  }

  async function channelOf(target: string): Promise<string> {
    const name = target.toLowerCase().replace(/^user:/, "");
    if (name.startsWith("@")) return directWith((await api.read<User>(urlPath`/users/username/${name.slice(1)}`)).id);
    if (!ID.test(name))
      throw new ServiceRefusal(400, `"${target}" is no target. Give a channel's id, user:<id> or @username`);
    // The ids of people and of channels look alike.
    const isChannel = name.length === target.length && (await api.recall<Chat>(urlPath`/channels/${name}`));
    return !isChannel && (await api.recall<User>(urlPath`/users/${name}`)) ? directWith(name) : name;
  }

  /** A reply goes into the thread of the post that it answers, which is named by its first post. */
  async function rootOf({ thread, replyTo }: Posting): Promise<string | undefined> {
    const answered = !thread && replyTo ? await api.recall<Post>(urlPath`/posts/${replyTo}`) : undefined;
    return thread ?? (answered?.root_id || answered?.id);
  }

  async function post(action: Posting, channel_id: string, content: object, signal: AbortSignal): Promise<string> {
    const root_id = await rootOf(action);
    // First, as somebody may answer before the server has.
    if (root_id) await progress.noteSpoken(root_id);
    // The server drops a repeat of this id for 30 s.
    const pending_post_id = `${(await whoAmI()).id}:${action.key}`;
    return (await api.call<Post>("POST", "/posts", { channel_id, root_id, pending_post_id, ...content }, signal)).id;
  }

  return {
    send: (action, signal) =>
      outcomeOf(async () => post(action, await channelOf(action.chat), contentOf(action), signal)),
    sendFile: (action, signal) =>
      outcomeOf(async () => {
        const channel = await channelOf(action.chat);
        const path = urlPath`/files?channel_id=${channel}&filename=${action.name}`;
        const { file_infos } = await api.call<{ file_infos: FileInfo[] }>("POST", path, action.bytes, signal);
        return post(action, channel, { message: "", file_ids: file_infos.map(({ id }) => id) }, signal);
      }),
    edit: (action, signal) =>
      outcomeOf(async () => {
        const path = urlPath`/posts/${action.messageId}`;
        const { message, props: added } = contentOf(action);
        // A patch replaces all of a post's properties.
        const props = added && { ...(await api.recall<Post>(path))?.props, ...added };
        return (await api.call<Post>("PUT", `${path}/patch`, { message, props }, signal)).id;
      }),
    delete: ({ messageId }, signal) =>
      outcomeOf(() =>
        api.call("DELETE", urlPath`/posts/${messageId}`, undefined, signal).catch(async (error: unknown) => {
          // A post that an earlier try has deleted is refused like somebody else's.
          const status = await api.read(urlPath`/posts/${messageId}`).catch((refusal) => Object(refusal).status);
          if (status !== 404) throw error;
        }),
      ),
    react: ({ messageId, emoji, remove }, signal) =>
      outcomeOf(async () => {
        const [name, { id }] = [emojiName(emoji), await whoAmI()];
        if (!name) throw new ServiceRefusal(400, `Give ${emoji} by its name in Mattermost, written as :name:`);
        return remove
          ? api.call("DELETE", urlPath`/users/${id}/posts/${messageId}/reactions/${name}`, undefined, signal)
          : api.call("POST", "/reactions", { user_id: id, post_id: messageId, emoji_name: name }, signal);
      }),
    typing: ({ chat, thread }, signal) =>
      outcomeOf(async () =>
        api.call("POST", "/users/me/typing", { channel_id: await channelOf(chat), parent_id: thread }, signal),
      ),
  };
}
