// What claw asks the robot to do.
import { type ChannelActions, type ChannelConnection, outcomeOf, ServiceRefusal } from "claw/sdk";
import { type Api, post } from "./api.ts";
import { wordsOf } from "./text.ts";

interface Receipt {
  processQueryKey?: string;
  invalidStaffIdList?: string[];
  filteredStaffIdList?: string[];
  flowControlledStaffIdList?: string[];
}

/** By chat: where to answer somebody who has no staff id, whom the API cannot reach. */
export type Sessions = Map<string, { url: string; until: number }>;

const IMAGE = /^image\/(jpeg|png|gif|bmp)$/;

/** A group's id begins with `cid`. */
const personOf = (chat: string): string | undefined =>
  chat.startsWith("cid") ? undefined : chat.replace(/^user:/, "");

export function actionsFor(api: Api, sessions: Sessions): Omit<ChannelConnection, "listen"> {
  async function deliver(
    chat: string,
    msgKey: string,
    param: object,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    const [person, message] = [personOf(chat), { msgKey, msgParam: JSON.stringify(param) }];
    const receipt = await (person === undefined
      ? api.robot<Receipt>("groupMessages/send", { ...message, openConversationId: chat }, signal)
      : api.robot<Receipt>("oToMessages/batchSend", { ...message, userIds: [person] }, signal));
    // These come with a 200, and nothing was sent.
    if (receipt.flowControlledStaffIdList?.length)
      throw new ServiceRefusal(429, `DingTalk limits messages to ${person} for now`);
    if (receipt.invalidStaffIdList?.length || receipt.filteredStaffIdList?.length) {
      const message = `DingTalk does not deliver to ${person}. Check the staff id, and that the app is visible to them`;
      throw new ServiceRefusal(400, message);
    }
    return receipt.processQueryKey;
  }

  async function send(action: ChannelActions["send"], signal: AbortSignal): Promise<string | undefined> {
    const [words, session] = [wordsOf(action), sessions.get(action.chat)];
    const isText = "content" in words;
    if (!session || session.until < Date.now())
      return deliver(action.chat, isText ? "sampleText" : "sampleMarkdown", words, signal);
    const msgtype = isText ? "text" : "markdown";
    await post(session.url, { msgtype, [msgtype]: words }, signal);
    return undefined;
  }

  async function sendFile(
    { chat, name, mimeType, bytes }: ChannelActions["sendFile"],
    signal: AbortSignal,
  ): Promise<string | undefined> {
    if (bytes.length === 0) throw new ServiceRefusal(400, "DingTalk takes no empty file");
    const isImage = IMAGE.test(mimeType);
    const file = new File([bytes as BlobPart], name, { type: mimeType });
    const mediaId = await api.upload(isImage ? "image" : "file", file, signal);
    if (isImage) return deliver(chat, "sampleImageMsg", { photoURL: mediaId }, signal);
    const fileType = /\.(\w+)$/.exec(name)?.[1]?.toLowerCase() ?? "file";
    return deliver(chat, "sampleFile", { mediaId, fileName: name, fileType }, signal);
  }

  async function recall({ chat, messageId }: ChannelActions["delete"], signal: AbortSignal): Promise<void> {
    const isGroup = personOf(chat) === undefined;
    const { failedResult } = await api.robot<{ failedResult?: Record<string, string> }>(
      isGroup ? "groupMessages/recall" : "otoMessages/batchRecall",
      { processQueryKeys: [messageId], openConversationId: isGroup ? chat : undefined },
      signal,
    );
    const [reason] = Object.values(failedResult ?? {});
    if (reason) throw new ServiceRefusal(400, `DingTalk did not recall it: ${reason}`);
  }

  return {
    send: (action, signal) => outcomeOf(() => send(action, signal)),
    sendFile: (action, signal) => outcomeOf(() => sendFile(action, signal)),
    delete: (action, signal) => outcomeOf(() => recall(action, signal)),
    async download({ ref }, signal): Promise<Response> {
      const { downloadUrl } = await api.robot<{ downloadUrl: string }>(
        "messageFiles/download",
        { downloadCode: ref },
        signal,
      );
      // Its store is named with plain HTTP, and serves the same signed address over TLS.
      return fetch(downloadUrl.replace(/^http:(?=\/\/[^/:]+\.aliyuncs\.com\/)/, "https:"), { signal });
    },
  };
}
