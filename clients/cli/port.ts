import { once } from "node:events";
import { createServer } from "node:net";
import { describeError } from "../../sdk/protocol/error.ts";

/** Why nothing could listen there. Undefined if it is free. */
export async function whyPortTaken({ host, port }: { host: string; port: number }): Promise<string | undefined> {
  const server = createServer();
  try {
    await once(server.listen(port, host), "listening");
    await once(server.close(), "close");
    return undefined;
  } catch (error) {
    return describeError(error);
  }
}
