// The owner's settings, in either of OpenClaw's spellings.
import type { Claw } from "claw/sdk";

type Models = string | { primary?: string; fallbacks?: string[] };

interface Given {
  agents?: {
    defaults?: {
      imageModel?: Models;
      imageMaxDimensionPx?: number;
      pdfModel?: Models;
      pdfMaxMb?: number;
      pdfMaxBytesMb?: number;
      pdfMaxPages?: number;
    };
  };
  tts?: { maxTextLength?: number };
  messages?: { tts?: { maxTextLength?: number } };
}

export interface Settings {
  /** The longer side of an image that is scaled down. */
  side: number;
  pdfModels: string[];
  pdfMegabytes: number;
  pdfPages: number;
  maxSpokenChars: number;
}

export function settingsOf(claw: Claw): Settings {
  const { agents, tts, messages }: Given = claw.settings;
  const defaults = agents?.defaults ?? {};
  const models = defaults.pdfModel ?? defaults.imageModel;
  const pdfModels = typeof models === "object" ? [models.primary, ...(models.fallbacks ?? [])] : [models];
  return {
    side: defaults.imageMaxDimensionPx ?? 1568,
    pdfModels: pdfModels.filter((model): model is string => Boolean(model)),
    pdfMegabytes: defaults.pdfMaxMb ?? defaults.pdfMaxBytesMb ?? 10,
    pdfPages: defaults.pdfMaxPages ?? 20,
    maxSpokenChars: (tts ?? messages?.tts)?.maxTextLength ?? 4096,
  };
}
