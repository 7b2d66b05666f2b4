import { defineExtension, type ToolCall } from "claw/sdk";
import { type Addition, appendEntry } from "./append.ts";
import { verbs } from "./cli.ts";
import { onAlarm, schedule } from "./distil.ts";
import { getNote, type Reading } from "./get.ts";
import { Memory } from "./memory.ts";
import type { Search } from "./search.ts";
import { agentIds } from "./settings.ts";

export default defineExtension((claw) => {
  const memories = new Map<string, Memory>();

  function memoryOf(agentId: string): Memory {
    const memory = memories.get(agentId) ?? new Memory(claw, agentId);
    memories.set(agentId, memory);
    return memory;
  }

  /** The index is made with this extension's whole grant, so a run with less must show that it may read the notes. */
  async function memoryFor({ context, workspace }: ToolCall): Promise<Memory> {
    if (context.caps.length > 0) await workspace.stat("MEMORY.md");
    return memoryOf(context.agentId);
  }

  return {
    tools: {
      memory_search: async (request: Search, call) => (await memoryFor(call)).search(call, request),
      memory_get: async (request: Reading, call) => getNote(claw, call, (await memoryFor(call)).settings, request),
      memory_append: (addition: Addition, call) =>
        appendEntry(call, addition, memoryOf(call.context.agentId).settings.timeZone),
    },
    cli: verbs(claw, memoryOf),
    services: {
      watch: async () => void (await Promise.all(agentIds(claw.settings).map((id) => memoryOf(id).watch()))),
      distil: () => schedule(claw),
    },
    onAlarm: () => onAlarm(claw),
  };
});
