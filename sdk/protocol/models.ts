// Models at an extension's call, and what a provider does besides chat.
import * as Type from "typebox";
import { Content, type Endpoint, ModelFailure } from "./conversation.ts";
import { MAX_EMBEDDED_TEXTS } from "./limits.ts";
import { Bytes, Handle, Size, trusted } from "./parts.ts";

const MAX_EMBEDDED_CHARS = 100_000;
const MAX_DIMENSIONS = 16_384;

const Failed = Type.Object({ failure: ModelFailure });
const Words = Type.String({ minLength: 1, maxLength: 100_000 });
const Option = Type.Optional(Type.String({ maxLength: 256 }));

export const MODEL_TASKS = ["chat", "see", "embed", "speak", "draw"] as const;
/** `see` is `chat` with a model that takes images. */
export type ModelTask = (typeof MODEL_TASKS)[number];

/** With no `provider`, `model` is `provider/id` or an alias, and for `embed` an id. With neither, the owner's choice. */
const ModelWish = Type.Object({ provider: Option, model: Option });
export type ModelWish = Type.Static<typeof ModelWish>;

/** Who served, or would serve. */
export interface Served {
  provider: string;
  model: string;
}

const Question = Type.Object({
  ...ModelWish.properties,
  system: Type.Optional(Type.String()),
  /** With an image in it, only a model that takes images is asked. */
  content: Type.Union([Type.String(), Content]),
  maxTokens: Type.Optional(Type.Integer({ minimum: 1 })),
});
export type Question = Type.Static<typeof Question>;

const Embedding = Type.Object({
  texts: Type.Array(Type.String({ maxLength: MAX_EMBEDDED_CHARS }), { minItems: 1, maxItems: MAX_EMBEDDED_TEXTS }),
  purpose: Type.Enum(["query", "document"]),
  /** For the models that can give shorter vectors. */
  dimensions: Type.Optional(Type.Integer({ minimum: 1, maximum: MAX_DIMENSIONS })),
});
export type Embedding = Type.Static<typeof Embedding>;

const Speech = Type.Object({
  text: Words,
  voice: Option,
  /** How to say it, for the models that take direction. */
  instructions: Type.Optional(Words),
  speed: Type.Optional(Type.Number({ exclusiveMinimum: 0 })),
  /** A wish: the answer's `mimeType` says what came. */
  format: Type.Optional(Type.Enum(["mp3", "opus", "wav"])),
});
export type Speech = Type.Static<typeof Speech>;

const Drawing = Type.Object({
  prompt: Words,
  /** Images to change, or to go by. */
  references: Type.Optional(Content),
  /** Such as `1024x1536`. A provider takes the nearest that it has, of this or of `aspectRatio`. */
  size: Option,
  aspectRatio: Option,
  resolution: Type.Optional(Type.Enum(["1K", "2K", "4K"])),
  quality: Option,
  background: Option,
  outputFormat: Type.Optional(Type.Enum(["png", "jpeg", "webp"])),
});
export type Drawing = Type.Static<typeof Drawing>;

/** What a provider is asked. */
export type Order<Work> = Work & { endpoint: Endpoint; model: string };

/** Left out where the service does not count. */
const Tokens = Type.Optional(Type.Object({ input: Size, output: Size }));

const MadeFile = Type.Object({
  mimeType: Type.String({ pattern: "^(audio|image)/[\\w.+-]{1,64}$" }),
  bytes: Bytes,
  usage: Tokens,
});
export type MadeFile = Type.Static<typeof MadeFile>;

/** `call.models`. Needs the `models` permission. What it costs counts as the extension's, under the owner's caps. */
export interface Models {
  /** Who would serve, asking nobody. Null when nothing that can is set up. */
  find(task: ModelTask, wish?: ModelWish): Promise<Served | null>;
  /** One answer, with no tools and no history. */
  chat(question: Question): Promise<Served & { text: string }>;
  /**
   * A vector of length 1 for each text, in order. Like the others, it throws `NO_MODEL` when nothing that can is set up,
   * and `MODEL_FAILED` when the provider refuses or is down.
   */
  embed(request: Embedding & ModelWish): Promise<Served & { vectors: Float32Array[] }>;
  speak(request: Speech & ModelWish): Promise<Served & Omit<MadeFile, "usage">>;
  /** One image. */
  draw(request: Drawing & ModelWish): Promise<Served & Omit<MadeFile, "usage">>;
}

type Attempt<Result> = Promise<Result | { failure: ModelFailure }>;

/** What a provider may do besides chat. Its manifest names a model for each. */
export interface ProviderTasks {
  /** A vector for each text, in order, in as many requests as the service's limits take. */
  embed?(
    request: Order<Embedding>,
    call: { signal: AbortSignal },
  ): Attempt<{ vectors: ArrayLike<number>[]; tokens?: number | undefined }>;
  speak?(request: Order<Speech>, call: { signal: AbortSignal }): Attempt<MadeFile>;
  draw?(request: Order<Drawing>, call: { signal: AbortSignal }): Attempt<MadeFile>;
}

export const MODEL_GUEST_METHODS = {
  /** `bytes` holds the vectors one after another, as 32-bit floats. */
  embed: {
    params: trusted<Order<Embedding>>(),
    result: Type.Union([Type.Object({ bytes: Bytes, usage: Tokens }), Failed]),
  },
  speak: { params: trusted<Order<Speech>>(), result: Type.Union([MadeFile, Failed]) },
  draw: { params: trusted<Order<Drawing>>(), result: Type.Union([MadeFile, Failed]) },
} as const;

const wishing = { handle: Handle, ...ModelWish.properties };
const ServedFile = trusted<Served & Omit<MadeFile, "usage">>();

export const MODEL_BROKER_METHODS = {
  "models.find": {
    params: Type.Object({ ...wishing, task: Type.Enum(MODEL_TASKS) }),
    result: trusted<Served | null>(),
  },
  "models.chat": {
    params: Type.Object({ handle: Handle, ...Question.properties }),
    result: trusted<Served & { text: string }>(),
  },
  "models.embed": {
    params: Type.Object({ ...wishing, ...Embedding.properties }),
    result: trusted<Served & { bytes: Uint8Array }>(),
  },
  "models.speak": { params: Type.Object({ ...wishing, ...Speech.properties }), result: ServedFile },
  "models.draw": { params: Type.Object({ ...wishing, ...Drawing.properties }), result: ServedFile },
} as const;
