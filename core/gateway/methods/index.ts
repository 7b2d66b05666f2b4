import type { Method } from "../method.ts";
import { agentMethods } from "./agent.ts";
import { approvalMethods } from "./approvals.ts";
import { channelMethods } from "./channels.ts";
import { chatMethods } from "./chat.ts";
import { compactMethods } from "./compact.ts";
import { execApprovalMethods } from "./exec-approvals.ts";
import { foundToolMethods } from "./found-tools.ts";
import { nodeMethods } from "./nodes.ts";
import { sandboxMethods } from "./sandbox.ts";
import { sessionEventMethods } from "./session-events.ts";
import { sessionMethods } from "./sessions.ts";
import { setupMethods } from "./setup.ts";
import { skillMethods } from "./skills.ts";
import { statusMethods } from "./status.ts";
import { verbMethods } from "./verbs.ts";

export const METHODS: Readonly<Record<string, Method>> = {
  ...statusMethods,
  ...agentMethods,
  ...chatMethods,
  ...channelMethods,
  ...sessionMethods,
  ...sessionEventMethods,
  ...compactMethods,
  ...approvalMethods,
  ...execApprovalMethods,
  ...foundToolMethods,
  ...nodeMethods,
  ...sandboxMethods,
  ...setupMethods,
  ...skillMethods,
  ...verbMethods,
};
