// Apart from the schemas, so that an extension can have the list without their library.
export const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "adaptive"] as const;
