import { defineExtension } from "claw/sdk";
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

  return {
    tools: {
      memory_search: (request: Search, call) => memoryOf(call.context.agentId).search(call, request),
      memory_get: (request: Reading, call) => getNote(claw, call, memoryOf(call.context.agentId).settings, request),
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
