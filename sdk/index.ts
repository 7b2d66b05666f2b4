// `claw/sdk`: what an extension imports. It is bundled into each one, so it holds little besides types.

export type * from "./channel.ts";
export type * from "./context-engine.ts";
export * from "./extension.ts";
export type { FolderHookEvent, FolderHookHandler } from "./guest/folder-hook.ts";
export { pause } from "./pause.ts";
export type * from "./protocol/channel.ts";
export type * from "./protocol/context-engine.ts";
export type * from "./protocol/conversation.ts";
export type * from "./protocol/entrances.ts";
export { ClawError, describeError, errorCode } from "./protocol/error.ts";
export type { CommandRequest, JobInfo, JobOutput } from "./protocol/exec.ts";
export type { FoundTool, InstanceConfig, Refusal } from "./protocol/found-tools.ts";
export type * from "./protocol/hooks.ts";
export { MAX_FILE_TRANSFER_BYTES } from "./protocol/limits.ts";
export type { Manifest } from "./protocol/manifest.ts";
export * from "./protocol/memory-entries.ts";
export type { DirectoryEntry, FileInfo, TranscriptionRequest } from "./protocol/methods.ts";
export type * from "./protocol/models.ts";
export type * from "./protocol/runs.ts";
export type * from "./protocol/sessions.ts";
export type * from "./protocol/storage.ts";
export type * from "./protocol/trees.ts";
export { THINKING_LEVELS } from "./protocol/thinking-levels.ts";
export * from "./provider/index.ts";
export { parseDuration } from "./protocol/duration.ts";
export * from "./unattended.ts";
