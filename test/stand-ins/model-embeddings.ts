// Vectors in which texts that share words lie near each other, and POST /v1/embeddings.
import { crc32 } from "node:zlib";
import { countTokens } from "./model-wire.ts";
import { checkKeys, invalid, openai } from "./openai.ts";

export interface SeenEmbedding {
  model: string;
  texts: string[];
  headers: Record<string, string>;
  body: Record<string, unknown>;
}

/** Each word adds to two places. Words of one group in `synonyms` add to the same two. */
export function vectorOf(text, synonyms, dimensions = 256) {
  const vector = new Array(dimensions).fill(0);
  for (const word of text.toLowerCase().match(/\p{sc=Han}|[\p{L}\p{N}]+/gu) ?? [""]) {
    const hash = crc32(synonyms.find((group) => group.some((each) => each.toLowerCase() === word))?.[0] ?? word);
    vector[hash % dimensions] += 1;
    vector[(hash >>> 16) % dimensions] += hash & 0x8000 ? 1 : -0.5;
  }
  return vector;
}

const SERVICES = [
  { models: /^voyage-/, keys: ["input_type", "output_dimension", "truncation"], texts: 1000, tokens: 120_000 },
  { models: /^(mistral|codestral)-embed/, keys: ["output_dimension"], texts: 128, tokens: 16_384 },
  { models: /^/, keys: ["dimensions", "user"], texts: 2048, tokens: 300_000 },
];

/** Returns the texts. The model's name says whose rules hold. */
function check(body, otherModels) {
  const { model, input } = body;
  if (!/embed|^voyage-/.test(model) && !otherModels.includes(model)) throw openai.unknownModel(model);
  const rules = SERVICES.find(({ models }) => models.test(model));
  checkKeys(body, ["model", "input", "encoding_format", ...rules.keys]);
  const texts = [input].flat();
  if (texts.length === 0 || texts.length > rules.texts || texts.some((text) => !text || typeof text !== "string")) {
    throw invalid("'$.input' is invalid.", "input");
  }
  if (countTokens(texts.join("")) > rules.tokens) throw invalid(`Max ${rules.tokens} tokens per request`, "input");
  return texts;
}

function answer(body, texts, synonyms) {
  const tokens = countTokens(texts.join(""));
  const data = texts.map((text, index) => {
    const vector = vectorOf(text, synonyms, body.dimensions ?? body.output_dimension);
    const isPacked = body.encoding_format === "base64";
    const embedding = isPacked ? Buffer.from(Float32Array.from(vector).buffer).toString("base64") : vector;
    return { object: "embedding", index, embedding };
  });
  const usage = { total_tokens: tokens, ...(!body.model.startsWith("voyage-") && { prompt_tokens: tokens }) };
  return { object: "list", model: body.model, data, usage };
}

export const openaiEmbeddings = { check, answer };
