// Reads the `content` of a message, whose shape depends on its type.
import { type Attachment, asLabel, urlPath } from "claw/sdk";

interface Element {
  tag: string;
  text?: string;
  href?: string;
  /** In a message that is received, a mention's key such as `@_user_1`. */
  user_id?: string;
  language?: string;
  emoji_type?: string;
  image_key?: string;
  file_key?: string;
}

interface Content extends Omit<Element, "tag"> {
  title?: string;
  content?: Element[][];
  file_name?: string;
  name?: string;
  latitude?: string;
  longitude?: string;
}

export interface Reading {
  text: string;
  attachments: Attachment[];
}

function wordsOf({ tag, text = "", href, user_id = "", language = "", emoji_type }: Element): string {
  if (tag === "at") return user_id;
  if (tag === "a") return href && href !== text ? `${text} (${href})` : text;
  if (tag === "code_block") return `\`\`\`${language.toLowerCase()}\n${text}\n\`\`\``;
  return tag === "emotion" ? `[${emoji_type}]` : text;
}

export function readContent(messageId: string, type: string, json: string): Reading {
  // That of a forwarded bundle may be a bare phrase.
  const content: Content = type === "merge_forward" ? {} : JSON.parse(json);
  const refOf = (key: string, kind: string): string =>
    urlPath`/im/v1/messages/${messageId}/resources/${key}?type=${kind}`;
  function attachmentOf({ file_key, image_key, file_name }: Content): Attachment[] {
    // A video's `image_key` is only its cover.
    if (file_key) return [{ ref: refOf(file_key, "file"), name: asLabel(file_name) ?? "video.mp4" }];
    return image_key ? [{ ref: refOf(image_key, "image"), name: "image.jpg", mimeType: "image/jpeg" }] : [];
  }

  switch (type) {
    case "text":
      return { text: content.text ?? "", attachments: [] };
    case "post": {
      const lines = content.content ?? [];
      const text = [content.title, ...lines.map((line) => line.map(wordsOf).join(""))].join("\n");
      return { text, attachments: lines.flat().flatMap(attachmentOf).slice(0, 20) };
    }
    case "image":
    case "file":
    case "media":
      return { text: "", attachments: attachmentOf(content) };
    case "audio": {
      const voice = { name: "voice.ogg", mimeType: "audio/ogg", isVoice: true };
      return { text: "", attachments: attachmentOf(content).map(({ ref }) => ({ ref, ...voice })) };
    }
    case "location":
      return { text: `[Location: ${content.name}, ${content.latitude}, ${content.longitude}]`, attachments: [] };
    default:
      return { text: `[A message of the type ${type}, which cannot be read]`, attachments: [] };
  }
}
