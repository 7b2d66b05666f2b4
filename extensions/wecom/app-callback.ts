// What WeCom posts to an application's URL: signed, encrypted XML.
import {
  type Attachment,
  asLabel,
  describeError,
  type IncomingMessage,
  type WebhookRequest,
  type WebhookResponse,
} from "claw/sdk";
import { Parser } from "htmlparser2";
import { isSignedBy, openEnvelope } from "./cipher.ts";

export interface Recipient {
  corpId: string;
  agentId: string;
  token: string;
  key: Uint8Array;
  receive(message: IncomingMessage): Promise<void>;
}

type Fields = Partial<Record<string, string>>;

const REPLAY_WINDOW_SECONDS = 600;

/** The text of each child of the root. */
function fieldsOf(xml: string): Fields {
  const fields = new Map<string, string>();
  const open: string[] = [];
  const handlers = {
    onopentagname: (name: string): void => void open.push(name),
    onclosetag: (): void => void open.pop(),
    ontext(text: string): void {
      const [, name, deeper] = open;
      if (name && !deeper) fields.set(name, (fields.get(name) ?? "") + text);
    },
  };
  new Parser(handlers, { xmlMode: true }).end(xml);
  return Object.fromEntries(fields);
}

function contentOf(fields: Fields): [text: string, ...Attachment[]] {
  const { MsgType, Content = "", MediaId: ref, Format = "amr", FileName } = fields;
  if (MsgType === "text") return [Content];
  if (MsgType === "link") return [[fields.Title, fields.Description, fields.Url].filter(Boolean).join("\n")];
  if (MsgType === "location") return [`[Location: ${fields.Label}, ${fields.Location_X}, ${fields.Location_Y}]`];
  if (!ref) return [`[A message of the type ${MsgType}, which cannot be read]`];
  if (MsgType === "image") return ["", { ref, name: "image.jpg", mimeType: "image/jpeg" }];
  if (MsgType === "voice") return ["", { ref, name: `voice.${Format}`, mimeType: `audio/${Format}`, isVoice: true }];
  return ["", { ref, name: MsgType === "video" ? "video.mp4" : asLabel(FileName) }];
}

/** A retry is taken like a first try: claw knows what it already has by its id. */
export async function answerCallback(request: WebhookRequest, app: Recipient): Promise<WebhookResponse> {
  const { method, bytes } = request;
  if (method !== "GET" && method !== "POST") return { status: 405 };
  // A `+` in it belongs to base64.
  const query = new URLSearchParams(request.query.replaceAll("+", "%2B"));
  const { msg_signature = "", timestamp = "", nonce = "", echostr } = Object.fromEntries(query);
  const isFresh = Math.abs(Date.now() / 1000 - Number(timestamp)) <= REPLAY_WINDOW_SECONDS;
  const encrypted = isFresh && (method === "GET" ? echostr : fieldsOf(new TextDecoder().decode(bytes)).Encrypt);
  if (!encrypted || !isSignedBy(app.token, msg_signature, [timestamp, nonce, encrypted])) return { status: 401 };

  let text: string;
  try {
    const envelope = openEnvelope(encrypted, app.key);
    if (envelope.receiver !== app.corpId) throw new Error("It is for another company");
    text = envelope.text;
  } catch (error) {
    console.warn(`Cannot open a callback from WeCom. Check encodingAESKey and corpId: ${describeError(error)}`);
    return { status: 400 };
  }
  // Saving the URL in WeCom's console asks for this.
  if (method === "GET") return { status: 200, text };

  const fields = fieldsOf(text);
  const { MsgId: id, FromUserName: from, AgentID } = fields;
  // Events, such as opening the chat, have no id.
  if (!id || !from || AgentID !== app.agentId) return { status: 200 };
  const [words, ...attachments] = contentOf(fields);
  await app.receive({
    id,
    chat: { kind: "direct", id: `user:${from}` },
    sender: { id: from },
    text: words,
    attachments,
  });
  return { status: 200 };
}
