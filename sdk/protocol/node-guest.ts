// Between the core and the Node process of a container extension: frames on two descriptors that nothing else uses.

export const INPUT_FD = 3;
export const OUTPUT_FD = 4;

/** `packets` carries the same protocol as an isolate's. `program` comes once, first. A `pulse` is sent straight back. */
export const CHANNELS = { packets: 0, program: 1, pulse: 2 } as const;

/** One of the extension's own files, as far as Node could not load it unaided. */
export interface ProgramFile {
  format: "module" | "commonjs";
  /** JavaScript, for a file that is written in something else. */
  code?: string | undefined;
  /** The path that each relative import means, since TypeScript lets it leave out or change the extension. */
  imports: Record<string, string>;
}

/** Paths are absolute, and the same inside the container. */
export interface Program {
  main: string;
  files: Record<string, ProgramFile>;
  /** `main` is the handler of a hook folder. */
  isHook?: boolean;
  /** In place of the rest: one script, as an isolate takes it. */
  script?: string;
}
