// The events that a hook can hear, under OpenClaw's names.

/** The ability without which a hook does not hear each event. Names with a colon are those of `HOOK.md`. */
export const HOOK_EVENTS = {
  before_prompt_build: "prompt",
  llm_input: "conversation",
  llm_output: "conversation",
  agent_end: "conversation",
  before_tool_call: "conversation",
  after_tool_call: "conversation",
  message_received: "conversation",
  message_sending: "conversation",
  message_sent: "conversation",
  before_reset: "conversation",
  before_compaction: null,
  after_compaction: null,
  session_start: null,
  session_end: null,
  gateway_start: null,
  gateway_stop: null,

  command: null,
  "command:new": null,
  "command:reset": null,
  "command:stop": null,
  agent: "prompt",
  "agent:bootstrap": "prompt",
  session: null,
  "session:compact:before": null,
  "session:compact:after": null,
  gateway: null,
  "gateway:startup": null,
  "gateway:shutdown": null,
  message: "conversation",
  "message:received": "conversation",
  "message:transcribed": "conversation",
  "message:preprocessed": "conversation",
  "message:sent": "conversation",
} as const;
export type HookEvent = keyof typeof HOOK_EVENTS;

export const isHookEvent = (name: string): name is HookEvent => Object.hasOwn(HOOK_EVENTS, name);
