import type { ToolDefinition } from "../../sdk/protocol/conversation.ts";
import type { ToolContribution } from "../../sdk/protocol/manifest.ts";
import type { Catalogue } from "../host/catalogue.ts";
import type { Extension } from "../host/extension.ts";
import { type ForeignSchema, foreignSchema } from "../host/foreign-schema.ts";
import { decideAuthority } from "../policy/authority.ts";
import { ofKind } from "../policy/permission.ts";
import { decideTool, identifyTool, isNamed, type ToolLayer } from "../policy/tool-policy.ts";
import { deny, type Verdict } from "../policy/verdict.ts";
import type { Config } from "../state/config/schema.ts";
import type { Audience } from "./assembler.ts";
import { TOOL_CALL, TOOL_SEARCH } from "./built-in-tools.ts";

export interface Tool extends ToolContribution {
  extension: Extension;
  schema: ForeignSchema;
  /** Whether this run may call it. */
  verdict: Verdict;
}

/** The tools of one run. */
export interface Toolset {
  /** Refused ones too, so that a call of one can be told why. By lower-case name. */
  byName: Map<string, Tool>;
  allowed: Tool[];
  /** Sent in full with each request. */
  listed: ToolDefinition[];
  deferred: string[];
}

type ToolUser = Pick<Audience, "agent" | "modelRef" | "caps" | "isPrivate" | "denyTools">;

function layersFor({ tools }: Config, { agent, modelRef }: ToolUser): ToolLayer[] {
  const byProvider = [modelRef.split("/")[0], modelRef].flatMap((wanted) =>
    Object.entries(tools.byProvider ?? {})
      .filter(([key]) => key.toLowerCase() === wanted?.toLowerCase())
      .map(([key, rules]) => ({ key: `tools.byProvider.${key}`, rules })),
  );
  const ofAgent = { key: `agents.list[${agent.id}].tools`, rules: agent.tools ?? {} };
  return [{ key: "tools", rules: tools }, ...byProvider, ofAgent];
}

function judge(tool: ToolContribution, extension: Extension, layers: ToolLayer[], user: ToolUser): Verdict {
  const isAccepted = ofKind(extension.held, "tool").some(({ name }) => name === tool.name);
  // One that was never reviewed holds nothing, so its tools can reach nothing. One that holds a grant cannot add to it.
  if (!isAccepted && (extension.install || extension.origin === "bundled")) {
    const message = `The tool "${tool.name}" is not among those accepted for ${extension.principal}`;
    return deny("TOOL_NOT_ALLOWED", message, `Review it with \`claw plugins enable ${extension.id}\``);
  }
  if (tool.private && !user.isPrivate)
    return deny(
      "TOOL_NOT_ALLOWED",
      `The tool "${tool.name}" is for the owner's own conversations only`,
      "Ask in a direct chat",
    );
  const identity = identifyTool(tool, extension.id, extension.origin === "bundled");
  if (isNamed(identity, user.denyTools))
    return deny("TOOL_NOT_ALLOWED", `This run was started without the tool "${tool.name}"`, "Do without it");
  const verdict = decideTool(identity, layers);
  return verdict.kind === "deny" ? verdict : decideAuthority(tool.name, extension.grant, user.caps);
}

export function buildToolset(catalogue: Catalogue, user: ToolUser): Toolset {
  const layers = layersFor(catalogue.loaded.config, user);
  const tools = [...catalogue.enabled.values()].flatMap((extension) =>
    (extension.manifest.contributes?.tools ?? []).map(
      (tool): Tool => ({
        ...tool,
        extension,
        schema: foreignSchema(tool.parameters, `The parameters of "${tool.name}"`),
        verdict: judge(tool, extension, layers, user),
      }),
    ),
  );
  const allowed = tools.filter(({ verdict }) => verdict.kind === "allow");
  const isListed = ({ name, listed, extension }: Tool): boolean =>
    listed === true && ofKind(extension.held, "listedTool").some((permission) => permission.name === name);
  const listed = allowed
    .filter(isListed)
    .map(({ name, description, parameters }) => ({ name, description, parameters }));
  return {
    byName: new Map(tools.map((tool) => [tool.name.toLowerCase(), tool])),
    allowed,
    listed: allowed.length > 0 ? [...listed, TOOL_SEARCH, TOOL_CALL] : [],
    deferred: allowed.filter((tool) => !isListed(tool)).map(({ name }) => name),
  };
}
