// What any provider needs, whichever API it speaks.
export * from "./base64.ts";
export * from "./batches.ts";
export * from "./content.ts";
export * from "./failure.ts";
export * from "./history.ts";
export * from "./pulse.ts";
export * from "./reply.ts";
export * from "./shape.ts";
export * from "./thinking.ts";
export * from "./tool-schema.ts";
export * from "./transport.ts";
