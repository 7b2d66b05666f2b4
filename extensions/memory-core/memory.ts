// One agent's memory: keeps its index up to date, and answers searches whatever state the embeddings are in.
import { type Call, type Claw, ClawError, describeError, errorCode, pause } from "claw/sdk";
import { Embedder, type Model, PROBE } from "./embedder.ts";
import { History } from "./history.ts";
import { Notes } from "./notes.ts";
import { type Result, type Search, search } from "./search.ts";
import { type Settings, settingsOf } from "./settings.ts";
import { Store } from "./store.ts";
import { Vectors } from "./vectors.ts";

export interface Answer {
  results: Result[];
  provider: string;
  model?: string | undefined;
  mode: "hybrid" | "keyword";
  /** Why a provider that is set up was not used. */
  warning?: string | undefined;
}

export interface Status extends Awaited<ReturnType<Store["counts"]>>, Omit<Answer, "results"> {
  workspaceDir: string;
  sources: string[];
  extraPaths: string[];
  problems: string[];
}

interface Index {
  notes: Notes;
  history: History;
  vectors: Vectors;
}

/** Change it with anything that changes the terms, the chunks or the tables. */
const FORMAT = 1;
const MAX_QUERY_CHARS = 2000;
/** How long a search waits for embeddings before it goes by keywords. */
const PATIENCE_MS = 2000;
const PROBE_MS = 10_000;
const WATCH_MS = 600_000;

/** Undefined if it takes longer. */
async function within<Value>(ms: number, work: Promise<Value>): Promise<Value | undefined> {
  const { promise: late, resolve } = Promise.withResolvers<undefined>();
  const timer = setTimeout(resolve, ms);
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

export class Memory {
  readonly settings: Settings;
  readonly #claw: Claw;
  readonly #agentId: string;
  readonly #store: Store;
  readonly #embedder: Embedder;
  #index: Index | undefined;
  #syncing: Promise<unknown> = Promise.resolve();
  #filling: Promise<void> = Promise.resolve();
  #isFillWaiting = false;
  /** When the fill that is under way began. */
  #fillingSince: number | undefined;
  #watching: Promise<void> | undefined;

  constructor(claw: Claw, agentId: string) {
    this.#claw = claw;
    this.#agentId = agentId;
    this.settings = settingsOf(claw.settings, agentId);
    this.#store = new Store(claw.database, agentId);
    this.#embedder = new Embedder(this.settings);
  }

  /** The index outlasts any one call, so the work on it belongs to none. */
  #apart<Value>(work: (call: Call) => Promise<Value>): Promise<Value> {
    return this.#claw.inBackground(work, { agentId: this.#agentId });
  }

  /** Takes in every change that was made before this call. */
  #sync(isForced: boolean): Promise<Index> {
    const synced = this.#syncing.then(() =>
      this.#apart(async (call) => {
        const { chunking, timeZone, sources } = this.settings;
        if (isForced || !this.#index) {
          const recipe = JSON.stringify([FORMAT, call.context.workspaceDir, chunking, timeZone, sources]);
          await this.#store.prepare(recipe, isForced);
          this.#index = {
            notes: new Notes(this.#store, this.settings),
            history: new History(this.#store, this.settings),
            vectors: new Vectors(this.#store),
          };
        }
        const index = this.#index;
        await index.notes.sync(call);
        await index.history.sync(call);
        return index;
      }),
    );
    this.#syncing = synced.catch(() => {});
    return synced;
  }

  /** Runs `work` on an index that is up to date, and that is first made again if it was lost or damaged. */
  async #withIndex<Value>(work: (index: Index) => Promise<Value>, isForced = false): Promise<Value> {
    if (!this.settings.isEnabled) {
      const remedy = "Set memorySearch.enabled (or memory.search.enabled) to true";
      throw new ClawError("MEMORY_SEARCH_OFF", `Memory search is off for the agent "${this.#agentId}"`, remedy);
    }
    try {
      return await work(await this.#sync(isForced));
    } catch (error) {
      if (errorCode(error) === "DATABASE_DAMAGED") await this.#claw.database.reset();
      else if (!/no such table/.test(describeError(error))) throw error;
      return work(await this.#sync(true));
    }
  }

  /** Embeds what has no embedding yet. It never fails, and ends early if no provider answers. */
  #fill({ vectors }: Index): Promise<void> {
    // One that has not begun will see whatever this one would.
    if (this.#isFillWaiting) return this.#filling;
    this.#isFillWaiting = true;
    const fill = async (call: Call): Promise<void> => {
      const models = await this.#embedder.models(call);
      let hasWorked = false;
      for (let model = this.#embedder.available(models); model; model = this.#embedder.available(models)) {
        const chosen = model;
        const current = this.#index?.vectors ?? vectors;
        const state = await current.fillSome(model.key, (texts) => this.#embedder.embedChunks(call, chosen, texts));
        if (state === "done") return hasWorked ? current.prune(this.settings.spareVectors) : undefined;
        hasWorked = true;
      }
    };
    this.#filling = this.#filling
      .then(() => {
        this.#isFillWaiting = false;
        this.#fillingSince = Date.now();
        return this.#apart(fill);
      })
      .catch((error) => console.warn(`Cannot embed the notes: ${describeError(error)}`))
      .finally(() => {
        this.#fillingSince = undefined;
      });
    return this.#filling;
  }

  /** Indexes edits as they happen, for as long as this code stays loaded. */
  watch(): Promise<void> {
    const { isEnabled, isWatched, debounceMs } = this.settings;
    if (!isEnabled || !isWatched) return Promise.resolve();
    this.#watching ??= this.#apart(async (call) => {
      for (;;) {
        const index = await this.#withIndex(async (synced) => synced);
        void this.#fill(index);
        await index.notes.changes(call, WATCH_MS);
        await pause(debounceMs, call.signal);
      }
    })
      .catch((error) => console.warn(`Edits are now indexed only at a search: ${describeError(error)}`))
      .finally(() => {
        this.#watching = undefined;
      });
    return this.#watching;
  }

  async #embedQuery(
    call: Call,
    models: Model[],
    text: string,
    ms: number,
  ): Promise<{ model: Model; vector: Float32Array } | undefined> {
    const deadline = Date.now() + ms;
    for (let model = this.#embedder.available(models); model; model = this.#embedder.available(models)) {
      const answering = this.#embedder
        .embed(call, model, [text], "query")
        .then((vectors) => ({ vector: vectors?.[0] }));
      const answer = await within(deadline - Date.now(), answering);
      if (answer?.vector) return { model, vector: answer.vector };
      if (!answer) this.#embedder.noteFailure(model, `${model.provider} gave no embedding within ${ms / 1000} s`);
      if (!answer || call.signal.aborted) break;
    }
    return undefined;
  }

  #state([first]: Model[], used: Model | undefined): Omit<Answer, "results"> {
    const { provider = "none", model } = used ?? first ?? {};
    return { provider, model, mode: used ? "hybrid" : "keyword", warning: this.#embedder.trouble(first) };
  }

  async search(call: Call, request: Search): Promise<Answer> {
    const query = request.query.slice(0, MAX_QUERY_CHARS).toWellFormed().trim();
    if (!query) throw new ClawError("EMPTY_QUERY", "The query is empty", "Say what to look for");
    const answer = await this.#withIndex(async (index) => {
      const models = await this.#embedder.models(call);
      const started = Date.now();
      const embedded = await this.#embedQuery(call, models, query, PATIENCE_MS);
      if (embedded) {
        await index.vectors.switchTo(embedded.model.key, embedded.vector.length);
        // A new note is worth waiting for. A long backlog is not.
        await within(Math.min(started, this.#fillingSince ?? started) + PATIENCE_MS - Date.now(), this.#fill(index));
      }
      const results = await search(this.#store, this.settings, { ...request, query }, async (also) =>
        embedded ? index.vectors.near(embedded.model.key, embedded.vector, also) : new Map(),
      );
      const state = this.#state(models, embedded?.model);
      // To have no provider is nothing to warn of at every search.
      const isUsual = state.provider === "none" && !(this.settings.usesVectors && this.settings.provider);
      return { results, ...state, warning: isUsual ? undefined : state.warning };
    });
    void this.watch();
    return answer;
  }

  /** Tries the provider. `embed` also waits until every chunk has an embedding, and `force` starts afresh. */
  status(call: Call, { embed = false, force = false }): Promise<Status> {
    return this.#withIndex(async (index) => {
      const models = await this.#embedder.models(call);
      this.#embedder.tryAgain();
      const probed = await this.#embedQuery(call, models, PROBE, PROBE_MS);
      if (probed) await index.vectors.switchTo(probed.model.key, probed.vector.length);
      if (probed && embed) await this.#fill(index);
      const model = this.#embedder.available(models);
      if (model) await index.vectors.switchTo(model.key);
      return {
        workspaceDir: call.context.workspaceDir,
        sources: this.settings.sources,
        extraPaths: this.settings.extraPaths.map(({ path }) => path),
        ...(await this.#store.counts()),
        ...this.#state(models, model && !this.#embedder.trouble(model) ? model : undefined),
        problems: [...index.notes.problems.values()],
      };
    }, force);
  }
}
