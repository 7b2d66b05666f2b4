// Runs before each test file. Files share their worker's process, so what one has changed in it is put back,
// and the next one gets the project's modules anew. Only libraries and the core stay loaded.
import "../stand-ins/dns.js";
import { afterAll, vi } from "vitest";

afterAll(() => {
  vi.useRealTimers().restoreAllMocks().unstubAllEnvs().unstubAllGlobals().resetModules();
});
