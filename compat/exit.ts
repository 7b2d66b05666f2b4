// `process.exit` ends the call that made it, and not the process, which serves the plugin's other calls too.
import { AsyncLocalStorage } from "node:async_hooks";
import { ClawError } from "claw/sdk";

export class Exit extends ClawError {
  readonly exitCode: number;

  constructor(exitCode: number) {
    super("PLUGIN_EXITED", `The plugin called process.exit(${exitCode})`);
    this.exitCode = exitCode;
  }
}

const endings = new AsyncLocalStorage<(exit: Exit) => void>();

export function catchExits(): void {
  process.exit = (code): never => {
    const exit = new Exit(Number(code ?? process.exitCode ?? 0));
    endings.getStore()?.(exit);
    throw exit;
  };
}

/** Rejects at the first exit, also one that a timer made or that the plugin caught. */
export function untilExit<Result>(work: () => Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => endings.run(reject, work).then(resolve, reject));
}
