// The tool says what is shown, the web chat asks for its address, and the route serves the frame its files.
import {
  type Call,
  ClawError,
  defineExtension,
  MAX_FILE_TRANSFER_BYTES,
  type RouteRequest,
  type RouteResponse,
} from "claw/sdk";
import { below, decoded, parseTarget, typeOf } from "./paths.ts";

interface Shown {
  /** A frame carries no credential, so its address holds this. It opens one agent's canvas/, until the next change. */
  key: string;
  agentId: string;
  path: string;
  rest: string;
}

const NOT_FOUND: RouteResponse = { status: 404, text: "Not found\n" };

/** The file at a path below canvas/, or a folder's index.html. A link that leads out of canvas/ counts as nothing. */
async function findFile(path: string, call: Call): Promise<{ path: string; size: number } | undefined> {
  const { workspace } = call;
  const [folder, found] = await Promise.all([workspace.stat("canvas"), workspace.stat(`canvas/${path}`)]);
  if (!folder || !found || !`${found.path}/`.startsWith(`${folder.path}/`)) return undefined;
  if (found.kind !== "directory") return { path, size: found.size };
  return path.endsWith("index.html") ? undefined : findFile(`${path}${path && "/"}index.html`, call);
}

export default defineExtension((claw) => {
  const current = (): Promise<Shown | undefined> => claw.storage.get<Shown>("shown");

  async function present(target: string, call: Call): Promise<string> {
    const { agentId, workspaceDir } = call.context;
    const { path, rest } = parseTarget(target, workspaceDir);
    const file = (await findFile(path, call)) ?? (await findFile(below(decoded(path)) ?? path, call));
    if (!file)
      throw new ClawError("NOT_FOUND", `The workspace has no file canvas/${path || "index.html"}`, "Write it first");
    if (file.size > MAX_FILE_TRANSFER_BYTES) throw new ClawError("TOO_LARGE", "A canvas file may have 16 MiB");
    await claw.storage.set("shown", { key: crypto.randomUUID(), agentId, path: file.path, rest } satisfies Shown);
    return `The web chat now shows canvas/${file.path}. If it is not open, \`claw dashboard\` gives its address`;
  }

  async function serve(request: RouteRequest): Promise<RouteResponse> {
    const [, key, ...steps] = request.path.split("/");
    const [shown, path] = [await current(), below(decoded(steps.join("/")))];
    if (!shown || key !== shown.key || path === undefined) return NOT_FOUND;
    const read = async (call: Call): Promise<RouteResponse> => {
      const file = await findFile(path, call).catch(() => undefined);
      if (!file) return NOT_FOUND;
      if (file.size > MAX_FILE_TRANSFER_BYTES) return { status: 413, text: "A canvas file may have 16 MiB\n" };
      return { status: 200, contentType: typeOf(file.path), bytes: await call.workspace.read(`canvas/${file.path}`) };
    };
    return claw.inBackground(read, { agentId: shown.agentId });
  }

  return {
    tools: {
      async canvas({ action, target }: { action: string; target?: string }, call): Promise<string> {
        if (action === "navigate" && !target) throw new ClawError("INVALID_ARGUMENTS", 'That needs "target"');
        if (action === "present" || action === "navigate") return present(target ?? "", call);
        if (action === "hide") await claw.storage.delete("shown");
        const shown = await current();
        return shown ? `The canvas shows canvas/${shown.path}` : "The canvas is hidden";
      },
    },
    methods: {
      async "canvas.get"(): Promise<object> {
        const shown = await current();
        if (!shown) return {};
        const { key, path, rest } = shown;
        return { path, url: `canvas/${key}/${path.split("/").map(encodeURIComponent).join("/")}${rest}` };
      },
    },
    routes: { "/canvas": serve },
  };
});
