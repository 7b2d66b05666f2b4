// `registerContextEngine`. OpenClaw shows an engine the history once a turn, before the new message, and the turn's
// messages after it. claw asks before each request, so the turn so far is kept from the engine and added to its answer.
import type {
  Assembled,
  AssembleInput,
  Compacted,
  CompactInput,
  EngineMessage,
  EngineSession,
  Message,
} from "claw/sdk";
import { type Foreign, host, lacks } from "./host.ts";
import { agentDir, notRegistered, writeSessionFile } from "./session.ts";
import { blocksOf } from "./tools.ts";

interface Turn {
  history: Message[];
  tokenBudget: number;
  answer: Assembled;
}

interface Engine {
  info: { ownsCompaction: boolean };
  assemble(input: AssembleInput): Promise<Assembled>;
  compact(input: CompactInput): Promise<Compacted | undefined>;
  afterTurn(input: EngineSession & { messages: Message[] }): Promise<void>;
}

const NEVER_CALLED = ["maintain", "commitTurn", "prepareSubagentSpawn", "onSubagentEnded"];
const MAX_SESSIONS = 200;
const factories = new Map<string, (context: Foreign) => Foreign>();

export function registerContextEngine(id: string, factory: (context: Foreign) => Foreign): { ok: true } {
  factories.set(id, factory);
  return { ok: true };
}

export const hasContextEngine = (): boolean => factories.size > 0;

function withFile({ sessionId, sessionKey }: EngineSession, messages: Message[]): Foreign {
  return { sessionId, sessionKey, sessionFile: writeSessionFile(sessionId, messages) };
}

/** Any other role, such as a summary's, is read as the user's. */
function messageOf({ role, content, summary, toolCallId, isError, api, provider, model }: Foreign): EngineMessage {
  if (role === "assistant")
    return {
      role,
      content: Array.isArray(content) ? content : [{ type: "text", text: content }],
      api,
      provider,
      model,
    };
  if (role === "toolResult") return { role, toolCallId, isError, content: blocksOf(content) };
  return { role: "user", content: blocksOf(content ?? summary) };
}

export function serveContextEngine(): Engine {
  const turns = new Map<string, Turn | undefined>();
  let made: Promise<Foreign> | undefined;
  // Known only once the engine is made. Until then `compact` is asked, and declines if that is not its job.
  const info = { ownsCompaction: true };

  async function engineFor(session: EngineSession, history: Message[]): Promise<Foreign> {
    const factory = factories.get(host.id) ?? factories.values().next().value;
    if (!factory) throw notRegistered("a context engine");
    made ??= Promise.resolve(factory({ config: host.config, workspaceDir: host.workspaceDir, agentDir: agentDir() }));
    const engine = await made;
    for (const name of NEVER_CALLED) if (engine[name]) lacks(`a context engine's ${name}`);
    info.ownsCompaction = engine.info?.ownsCompaction === true;
    if (!turns.has(session.sessionId)) {
      if (turns.size >= MAX_SESSIONS) turns.delete(turns.keys().next().value ?? "");
      turns.set(session.sessionId, undefined);
      await engine.bootstrap?.(withFile(session, history));
    }
    return engine;
  }

  return {
    info,
    async assemble({ messages, ...input }): Promise<Assembled> {
      const start = Math.max(
        0,
        messages.findLastIndex(({ role }) => role === "user"),
      );
      const history = messages.slice(0, start);
      const engine = await engineFor(input, history);
      let turn = turns.get(input.sessionId);
      if (turn?.history.length !== history.length) {
        const given = await engine.assemble({ ...input, messages: structuredClone(history) });
        const answer = {
          messages: (given?.messages ?? history).map(messageOf),
          systemPromptAddition: given?.systemPromptAddition || undefined,
        };
        turn = { history, tokenBudget: input.tokenBudget, answer };
        turns.set(input.sessionId, turn);
      }
      return { ...turn.answer, messages: [...turn.answer.messages, ...messages.slice(start).map(messageOf)] };
    },
    async compact(input) {
      const engine = await engineFor(input, input.messages);
      if (!info.ownsCompaction) return undefined;
      const { compacted, reason, result } = await engine.compact({ ...input, ...withFile(input, input.messages) });
      if (compacted) turns.set(input.sessionId, undefined);
      return { compacted: compacted === true, reason, summary: result?.summary };
    },
    async afterTurn({ messages, ...session }): Promise<void> {
      const engine = await engineFor(session, []);
      const { history = [], tokenBudget } = turns.get(session.sessionId) ?? {};
      turns.set(session.sessionId, undefined);
      const all = [...history, ...messages];
      if (engine.afterTurn) {
        const turn = { messages: all, prePromptMessageCount: history.length, tokenBudget };
        await engine.afterTurn({ ...withFile(session, all), ...turn });
      } else if (engine.ingestBatch) await engine.ingestBatch({ ...session, messages });
      else for (const message of messages) await engine.ingest?.({ ...session, message });
    },
  };
}
