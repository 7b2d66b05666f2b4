// What any provider needs, whichever API it speaks.
export * from "./batches.ts";
export * from "./failure.ts";
export * from "./history.ts";
export * from "./reply.ts";
export * from "./thinking.ts";
export * from "./tool-schema.ts";
export * from "./transport.ts";
