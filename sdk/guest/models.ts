// Both ends of a model's other tasks: the cover that a caller holds, and the way into a provider's code.
import type { Provider } from "../extension.ts";
import type { ModelFailure } from "../protocol/conversation.ts";
import { MAX_EMBEDDED_TEXTS } from "../protocol/limits.ts";
import type { GuestMethods } from "../protocol/methods.ts";
import type { Models } from "../protocol/models.ts";
import type { Handlers } from "../protocol/peer.ts";
import { batchesOf } from "../provider/batches.ts";
import { broker } from "./connection.ts";
import { logged } from "./dispatch.ts";

const MAX_BATCH_BYTES = 4_000_000;

const invalid = (message: string): { failure: ModelFailure } => ({ failure: { kind: "invalid", message } });

export function createModels(handle: string, signal: AbortSignal): Models {
  const find: Models["find"] = (task, wish) => broker.call("models.find", { ...wish, task, handle }, { signal });
  return {
    find,
    chat: (question) => broker.call("models.chat", { ...question, handle }, { signal }),
    speak: (request) => broker.call("models.speak", { ...request, handle }, { signal }),
    draw: (request) => broker.call("models.draw", { ...request, handle }, { signal }),
    async embed(request) {
      const [first = [], ...rest] = batchesOf(request.texts, { texts: MAX_EMBEDDED_TEXTS, bytes: MAX_BATCH_BYTES });
      const vectors: Float32Array[] = [];
      async function add(texts: string[], wish: object): Promise<{ provider: string; model: string }> {
        const params = { ...request, ...wish, texts, handle };
        const { provider, model, bytes } = await broker.call("models.embed", params, { signal });
        const all = new Float32Array(new Uint8Array(bytes).buffer);
        const size = all.length / texts.length;
        vectors.push(...texts.map((_, index) => all.slice(index * size, (index + 1) * size)));
        return { provider, model };
      }
      const served = await add(first, {});
      // Vectors of two models cannot be compared, so the rest go to the one that began.
      for (const texts of rest) await add(texts, served);
      return { ...served, vectors };
    },
  };
}

/** Each scaled to length 1. Undefined unless they are all of one size, and hold only numbers. */
function pack(vectors: ArrayLike<number>[]): Uint8Array | undefined {
  const size = vectors[0]?.length;
  if (!size || vectors.some((vector) => vector?.length !== size)) return undefined;
  const all = new Float32Array(vectors.length * size);
  for (const [index, vector] of vectors.entries()) {
    const floats = Float32Array.from(vector);
    const length = Math.sqrt(floats.reduce((sum, value) => sum + value * value, 0));
    if (!Number.isFinite(length)) return undefined;
    all.set(length === 0 ? floats : floats.map((value) => value / length), index * size);
  }
  return new Uint8Array(all.buffer);
}

export function taskHandlers(
  provider: (api: string) => Provider,
): Handlers<Pick<GuestMethods, "embed" | "speak" | "draw">> {
  return {
    embed: (request, { signal }) =>
      logged(async () => {
        const answer = await provider(request.endpoint.api).embed?.(request, { signal });
        if (!answer || "failure" in answer) return answer ?? invalid("This provider has no embeddings");
        const { vectors, tokens } = answer;
        const bytes = vectors.length === request.texts.length ? pack(vectors) : undefined;
        if (!bytes) return invalid("The server's answer does not hold one vector for each text");
        return { bytes, usage: tokens ? { input: tokens, output: 0 } : undefined };
      }),
    speak: (request, { signal }) =>
      logged(async () => {
        const answer = await provider(request.endpoint.api).speak?.(request, { signal });
        return answer ?? invalid("This provider cannot speak");
      }),
    draw: (request, { signal }) =>
      logged(async () => {
        const answer = await provider(request.endpoint.api).draw?.(request, { signal });
        return answer ?? invalid("This provider cannot draw");
      }),
  };
}
