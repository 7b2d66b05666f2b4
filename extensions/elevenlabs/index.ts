import {
  callService,
  classifyFailure,
  defineExtension,
  type ErrorResponse,
  type MadeFile,
  type ModelFailure,
  type Order,
  orFailure,
  type Provider,
  type Speech,
  transportFailure,
} from "claw/sdk";

/** One of the voices that every account has. */
const DEFAULT_VOICE = "pMsXgVXv3BLzUgSXRplE";
const MP3 = { name: "mp3_44100_128", mimeType: "audio/mpeg" };
const OPUS = { name: "opus_48000_64", mimeType: "audio/ogg" };

function explain({
  status,
  headers,
  body,
  text,
}: ErrorResponse<{ detail?: { status?: string; message?: string } }>): ModelFailure {
  // An empty balance comes as a 401.
  const kind = body?.detail?.status === "quota_exceeded" ? "billing" : undefined;
  return classifyFailure({ status, headers, kind, message: body?.detail?.message ?? text });
}

async function speak(request: Order<Speech>, signal: AbortSignal): Promise<MadeFile> {
  const { endpoint, model, text, voice = DEFAULT_VOICE, speed } = request;
  const { name, mimeType } = request.format === "opus" ? OPUS : MP3;
  const base = endpoint.baseUrl.replace(/(\/v1)?\/*$/, "");
  const url = `${base}/v1/text-to-speech/${encodeURIComponent(voice)}?output_format=${name}`;
  const headers = { ...(endpoint.apiKey && { "xi-api-key": endpoint.apiKey }), ...endpoint.headers };
  const json = { text, model_id: model, ...(speed && { voice_settings: { speed } }) };
  const response = await callService(url, { headers, json, signal }, explain);
  return { mimeType, bytes: new Uint8Array(await response.arrayBuffer()), usage: { input: text.length, output: 0 } };
}

const onlySpeaks = async (): Promise<{ failure: ModelFailure }> => ({
  failure: { kind: "invalid", message: "ElevenLabs is for speech alone" },
});

const elevenlabs: Provider = {
  chat: onlySpeaks,
  listModels: onlySpeaks,
  speak: (request, { signal }) => orFailure(signal, transportFailure, () => speak(request, signal)),
};

export default defineExtension(() => ({ providers: { elevenlabs } }));
