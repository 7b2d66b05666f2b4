import {
  type Call,
  ClawError,
  type Drawing,
  defineExtension,
  describeError,
  type ImageBlock,
  type MadeFile,
  type ToolCall,
  type ToolResult,
} from "claw/sdk";
import { analysePdfs } from "./pdf.ts";
import { toImageBlock } from "./pictures.ts";
import { type Settings, settingsOf } from "./settings.ts";
import { labelOf, load, sourcesIn } from "./sources.ts";

interface ImageArguments {
  image?: string;
  images?: string[];
  prompt?: string;
  model?: string;
  maxBytesMb?: number;
}

interface DrawArguments extends ImageArguments, Omit<Drawing, "prompt" | "references"> {
  action?: string;
  count?: number;
  filename?: string;
}

const FOLDER = "media/generated";
const MAX_IMAGES = 20;
const MAX_REFERENCES = 16;
const ENDINGS: Record<string, string> = { mpeg: "mp3", jpeg: "jpg" };
/** Their voice notes are Opus. MP3 plays everywhere else. */
const VOICE_NOTE_CHANNELS = ["telegram", "whatsapp", "matrix", "feishu"];

async function loadImages(args: ImageArguments, most: number, { side }: Settings, call: Call): Promise<ImageBlock[]> {
  const sources = sourcesIn(args.image, args.images, most);
  const images: ImageBlock[] = [];
  for (const source of sources)
    images.push(await toImageBlock(labelOf(source), await load(source, call, args.maxBytesMb), sources.length, side));
  return images;
}

/** Checked before a model is paid for a file that could not be kept. */
async function newPath(hint: string, call: Call): Promise<string> {
  const name = hint.replace(/^.*[/\\]|\.\w{1,5}$/gs, "").replace(/[^\p{L}\p{N}_-]+/gu, "-");
  const path = `${FOLDER}/${[...name].slice(0, 40).join("")}-${crypto.randomUUID().slice(0, 8)}`;
  await call.workspace.write(path, "");
  await call.workspace.remove(path);
  return path;
}

async function save(stem: string, { mimeType, bytes }: MadeFile, call: Call): Promise<string> {
  const kind = mimeType.slice(mimeType.indexOf("/") + 1);
  const path = `${stem}.${ENDINGS[kind] ?? kind}`;
  await call.workspace.write(path, bytes);
  return `${call.context.workspaceDir}/${path}`;
}

const resultOf = (lines: string[], details: object): ToolResult => ({
  content: [{ type: "text", text: lines.join("\n") }],
  details,
});

async function look(args: ImageArguments, settings: Settings, call: ToolCall): Promise<ToolResult> {
  const images = await loadImages(args, MAX_IMAGES, settings, call);
  if (images.length === 0)
    throw new ClawError("NO_IMAGE", "No image was named", "Give a path or an address as `image`");
  const content = [...images, { type: "text" as const, text: args.prompt?.trim() || "Describe the image." }];
  const { provider, model, text } = await call.models.chat({ model: args.model, content });
  return resultOf([text], { model: `${provider}/${model}` });
}

async function draw(args: DrawArguments, settings: Settings, call: ToolCall): Promise<ToolResult | string> {
  const { action = "generate", prompt, count = 1, filename, size, aspectRatio, resolution, quality, background } = args;
  if (action === "status") return "No image is being made: each call returns once its images are saved";
  if (action === "list") {
    const served = await call.models.find("draw");
    return served
      ? `Images are made by ${served.provider}/${served.model}. Give \`model\` as provider/id for another`
      : "No provider that can draw is set up. Give a key for OpenAI or Gemini";
  }
  if (!prompt?.trim()) throw new ClawError("NO_PROMPT", "There is nothing to draw", "Describe the image in `prompt`");
  const references = await loadImages(args, MAX_REFERENCES, settings, call);
  const request = { prompt, references, size, aspectRatio, resolution, quality, background };
  const paths: string[] = [];
  const notes: string[] = [];
  let model = "";
  while (paths.length < count && notes.length === 0) {
    const stem = await newPath(filename || "image", call);
    try {
      const image = await call.models.draw({ ...request, outputFormat: args.outputFormat, model: args.model });
      model = `${image.provider}/${image.model}`;
      paths.push(await save(stem, image, call));
    } catch (error) {
      // Those made until now are paid for.
      if (paths.length === 0) throw error;
      notes.push(`Only ${paths.length} of ${count} could be made: ${describeError(error)}`);
    }
  }
  const lines = paths.map((path) => `MEDIA:${path}`);
  return resultOf([...notes, `Made with ${model}. To send, put each line in your reply:`, ...lines], { model, paths });
}

async function speak(
  args: { text: string; channel?: string },
  settings: Settings,
  call: ToolCall,
): Promise<ToolResult> {
  const text = args.text.trim();
  if (!text) throw new ClawError("NO_TEXT", "There is nothing to say", "Give the words as `text`");
  if (text.length > settings.maxSpokenChars) {
    const message = `That is ${text.length} characters, and at most ${settings.maxSpokenChars} are spoken at once`;
    throw new ClawError("TEXT_TOO_LONG", message, "Shorten it, or split it over several calls");
  }
  const stem = await newPath("speech", call);
  const format = VOICE_NOTE_CHANNELS.includes(args.channel?.toLowerCase() ?? "") ? "opus" : "mp3";
  const sound = await call.models.speak({ text, format });
  const path = await save(stem, sound, call);
  const details = { model: `${sound.provider}/${sound.model}`, path };
  return resultOf(["To send it, put this in your reply:", "[[audio_as_voice]]", `MEDIA:${path}`], details);
}

export default defineExtension((claw) => {
  const settings = settingsOf(claw);
  return {
    tools: {
      image: (args, call) => look(args, settings, call),
      pdf: (args, call) => analysePdfs(args, settings, call),
      tts: (args, call) => speak(args, settings, call),
      image_generate: (args, call) => draw(args, settings, call),
    },
  };
});
