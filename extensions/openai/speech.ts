import type { MadeFile, Order, Speech } from "claw/sdk";
import { clientFor } from "./client.ts";

const MIME_TYPES = { mp3: "audio/mpeg", opus: "audio/ogg", wav: "audio/wav" };
/** The service counts nothing. English is spoken at about 15 characters, and 21 tokens of sound, a second. */
const SOUND_TOKENS_A_CHARACTER = 1.4;

export async function speak(request: Order<Speech>, signal: AbortSignal): Promise<MadeFile> {
  const { endpoint, model, text, voice = "alloy", speed, format = "mp3" } = request;
  const isOlder = model.startsWith("tts-1");
  const instructions = isOlder ? undefined : request.instructions;
  const body = { model, input: text, voice, speed, instructions, response_format: format };
  const response = await clientFor(endpoint).audio.speech.create(body, { signal });
  // The older models are priced by the character.
  const usage = isOlder
    ? { input: text.length, output: 0 }
    : { input: Math.ceil(text.length / 4), output: Math.ceil(text.length * SOUND_TOKENS_A_CHARACTER) };
  return { mimeType: MIME_TYPES[format], bytes: new Uint8Array(await response.arrayBuffer()), usage };
}
