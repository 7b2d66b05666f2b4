import { availableParallelism } from "node:os";
import { join } from "node:path";
import { defineConfig } from "vitest/config";
import { LongestFirst } from "./test/support/longest-first.ts";
import { V8_FLAGS } from "./test/support/quick-node.ts";

export default defineConfig({
  // For tests that import an extension's source. The package's own exports lead to the build.
  resolve: { alias: [{ find: /^claw\/sdk$/, replacement: join(import.meta.dirname, "sdk", "index.ts") }] },
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/support/docker-setup.ts"],
    // A process for each file would cost a second each.
    isolate: false,
    // Left to Node, the core is loaded once in a worker, and not again for each file. It imports nothing else of ours.
    server: { deps: { external: [new RegExp(`^${RegExp.escape(import.meta.dirname)}/(core|sdk/protocol)/`)] } },
    execArgv: V8_FLAGS,
    setupFiles: ["test/support/each-file.ts"],
    // More than there are cores, because tests spend much of their time waiting for the processes they start.
    maxWorkers: availableParallelism() + 2,
    sequence: { sequencer: LongestFirst },
    // Generous, because most tests start real processes. Speed is judged by the benchmark, never here.
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
  },
});
