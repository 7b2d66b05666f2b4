// Embeddings, speech and images.
import {
  batchesOf,
  type Drawing,
  type Embedding,
  fromBase64,
  type MadeFile,
  ModelError,
  nearestShape,
  type Order,
  type Speech,
} from "claw/sdk";
import { type Answer, callGoogle, nameOf, type Part } from "./client.ts";
import { toParts } from "./request.ts";

const MAX_TEXTS = 100;
const ASPECT_RATIOS = ["1:1", "2:3", "3:2", "3:4", "4:3", "9:16", "16:9", "21:9"];
const TASK_TYPES = { query: "RETRIEVAL_QUERY", document: "RETRIEVAL_DOCUMENT" };
/** The second generation has no task types, and is told in the text. */
const TASK_WORDS = { query: "task: search result | query: ", document: "title: none | text: " };

export async function embed(request: Order<Embedding>, signal: AbortSignal): Promise<{ vectors: number[][] }> {
  const { endpoint, texts, purpose, dimensions } = request;
  const model = nameOf(request.model);
  const isTold = /gemini-embedding-[2-9]/.test(model);
  const vectors: number[][] = [];
  for (const batch of batchesOf(texts, { texts: MAX_TEXTS })) {
    const requests = batch.map((text) => ({
      model,
      content: { parts: [{ text: isTold ? TASK_WORDS[purpose] + text : text || " " }] },
      taskType: isTold ? undefined : TASK_TYPES[purpose],
      outputDimensionality: dimensions,
    }));
    const response = await callGoogle(endpoint, `${model}:batchEmbedContents`, signal, { requests });
    const { embeddings = [] } = (await response.json()) as { embeddings?: { values: number[] }[] };
    vectors.push(...embeddings.map(({ values }) => values));
  }
  return { vectors };
}

async function generate(
  { endpoint, model }: Order<object>,
  parts: Part[],
  generationConfig: object,
  signal: AbortSignal,
): Promise<MadeFile> {
  const body = { contents: [{ role: "user", parts }], generationConfig };
  const response = await callGoogle(endpoint, `${nameOf(model)}:generateContent`, signal, body);
  const { candidates, promptFeedback, usageMetadata } = (await response.json()) as Answer;
  // A model that thinks sends its drafts too.
  const made = candidates?.[0]?.content?.parts?.filter(({ thought }) => !thought) ?? [];
  const file = made.findLast(({ inlineData }) => inlineData)?.inlineData;
  if (!file) {
    const why = made.find(({ text }) => text)?.text ?? promptFeedback?.blockReason ?? candidates?.[0]?.finishReason;
    throw new ModelError({ kind: "invalid", message: `The model made no file: ${why ?? "it gave no reason"}` });
  }
  const usage = { input: usageMetadata?.promptTokenCount ?? 0, output: usageMetadata?.candidatesTokenCount ?? 0 };
  return { mimeType: file.mimeType, bytes: fromBase64(file.data), usage };
}

/** Puts a WAV header before 16-bit samples of one channel. */
function toWav(samples: Uint8Array, rate: number): Uint8Array {
  const file = new Uint8Array(44 + samples.length);
  const view = new DataView(file.buffer);
  file.set(new TextEncoder().encode("RIFF....WAVEfmt ....................data"));
  const longs = { 4: 36 + samples.length, 16: 16, 24: rate, 28: rate * 2, 40: samples.length };
  const shorts = { 20: 1, 22: 1, 32: 2, 34: 16 };
  for (const [at, value] of Object.entries(longs)) view.setUint32(Number(at), value, true);
  for (const [at, value] of Object.entries(shorts)) view.setUint16(Number(at), value, true);
  file.set(samples, 44);
  return file;
}

export async function speak(request: Order<Speech>, signal: AbortSignal): Promise<MadeFile> {
  const { text, voice = "Kore", instructions } = request;
  const speechConfig = { voiceConfig: { prebuiltVoiceConfig: { voiceName: voice } } };
  const parts = [{ text: instructions ? `${instructions}:\n${text}` : text }];
  const sound = await generate(request, parts, { responseModalities: ["AUDIO"], speechConfig }, signal);
  if (!/l16|pcm/i.test(sound.mimeType)) return sound;
  const rate = Number(/rate=(\d+)/.exec(sound.mimeType)?.[1] ?? 24_000);
  return { ...sound, mimeType: "audio/wav", bytes: toWav(sound.bytes, rate) };
}

export function draw(request: Order<Drawing>, signal: AbortSignal): Promise<MadeFile> {
  const { model, prompt, references = [], resolution } = request;
  const imageSize = model.includes("gemini-2") ? undefined : resolution;
  const imageConfig = { aspectRatio: nearestShape(request, ASPECT_RATIOS), imageSize };
  const parts = [...toParts(references), { text: prompt }];
  return generate(request, parts, { responseModalities: ["TEXT", "IMAGE"], imageConfig }, signal);
}
