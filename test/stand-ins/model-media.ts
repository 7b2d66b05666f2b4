// OpenAI's speech and images, and ElevenLabs' speech.
import { Refusal } from "./model-wire.ts";
import { checkKeys, checkLength, invalid, openai } from "./openai.ts";

/** One grey pixel. */
export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==",
  "base64",
);

const VOICES = "alloy ash ballad coral echo fable onyx nova sage shimmer verse marin cedar".split(" ");
const SIZES = ["auto", "1024x1024", "1536x1024", "1024x1536"];

/** The sound is its format's name and the words, so that a test can tell what was said. */
export function openaiSpeech(body) {
  checkKeys(body, ["model", "input", "voice", "instructions", "response_format", "speed", "stream_format"]);
  if (!body.model.includes("tts")) throw openai.unknownModel(body.model);
  checkLength(body.input, 4096, "input");
  if (!VOICES.includes(body.voice)) throw invalid(`Invalid value: '${body.voice}'.`, "voice", "invalid_value");
  if (body.speed < 0.25 || body.speed > 4) throw invalid("speed must be between 0.25 and 4", "speed");
  return Buffer.from(`${body.response_format ?? "mp3"} ${body.input}`);
}

export function openaiImage(body) {
  checkKeys(body, ["model", "prompt", "image", "image[]", "n", "size", "quality", "background", "output_format"]);
  if (!body.model.startsWith("gpt-image")) throw openai.unknownModel(body.model);
  checkLength(body.prompt, 32_000, "prompt");
  const isCustom = body.model.startsWith("gpt-image-2") && body.size?.split("x").every((side) => side % 16 === 0);
  if (body.size && !isCustom && !SIZES.includes(body.size)) throw invalid(`Invalid value: '${body.size}'.`, "size");
  return { created: 1, data: [{ b64_json: PNG.toString("base64") }], usage: { input_tokens: 10, output_tokens: 1056 } };
}

export const elevenlabs = {
  refusal: (status, message = "Something went wrong") =>
    Object.assign(new Refusal(status, { error: { message } }), { body: { detail: { status: "error", message } } }),
  authenticate(headers, key) {
    if (headers["xi-api-key"] !== key) throw elevenlabs.refusal(401, "Invalid API key");
  },
};

export function elevenlabsSpeech({ text, model_id }, url) {
  const format = url.searchParams.get("output_format") ?? "mp3_44100_128";
  if (!text || !/^(mp3_44100|opus_48000)_(32|64|96|128|192)$/.test(format)) throw elevenlabs.refusal(422);
  if (!model_id.startsWith("eleven_")) throw elevenlabs.refusal(400, `A model with ID ${model_id} does not exist`);
  return Buffer.from(`${format.split("_")[0]} ${text}`);
}
