/** One message between the core and a sandbox, JSON and bytes together. */
export const MAX_PACKET_BYTES = 32 * 1024 * 1024;
/** Calls that a sandbox may have open at once. The guest runtime queues the rest. */
export const MAX_OPEN_CALLS = 256;
/** How far a stream's sender may run ahead of its reader. */
export const STREAM_WINDOW_BYTES = 256 * 1024;
/** One `workspace.read` or `workspace.write`. */
export const MAX_FILE_TRANSFER_BYTES = 16 * 1024 * 1024;
/** The requests of a sandbox's open calls, added up. The guest runtime queues the rest. */
export const MAX_OPEN_CALL_BYTES = 128 * 1024 * 1024;
/** In one message. `call.models.embed` takes any number, and sends them in turn. */
export const MAX_EMBEDDED_TEXTS = 256;
/** The JSON of one message from a sandbox. */
export const MAX_JSON_DEPTH = 100;
export const MAX_JSON_VALUES = 500_000;

/** Node's timers fire at once when given more than this. */
export const MAX_TIMER_MS = 2 ** 31 - 1;
