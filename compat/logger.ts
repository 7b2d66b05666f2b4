type Write = (...values: unknown[]) => void;

/** Taken now, since `console` is the terminal while a CLI verb runs. */
const { debug, info, warn, error } = console;

export const logger: Record<"debug" | "info" | "warn" | "error", Write> = { debug, info, warn, error };
