// The tool's actions, as the commands that devices declare.
import { ClawError, describeError, type NodeInvocation } from "claw/sdk";

export interface Arguments extends Record<string, unknown> {
  action: string;
  node?: string;
  durationMs?: number;
  invokeCommand?: string;
  invokeParamsJson?: string;
}

type DeviceCall = Pick<NodeInvocation, "command" | "params">;

interface Action {
  command: string;
  /** The arguments that are passed on under their own names. */
  takes?: string[];
  defaults?: object;
}

const CAMERA = ["facing", "deviceId"];
const PICTURE = { maxWidth: 1600, quality: 0.85 };

const ACTIONS = new Map<string, Action>(
  Object.entries({
    notify: {
      command: "system.notify",
      takes: ["title", "body", "sound", "priority", "delivery"],
      defaults: { title: "", body: "" },
    },
    camera_list: { command: "camera.list" },
    camera_snap: {
      command: "camera.snap",
      takes: [...CAMERA, "maxWidth", "quality", "delayMs"],
      defaults: { ...PICTURE, facing: "front", format: "jpg" },
    },
    camera_clip: {
      command: "camera.clip",
      takes: [...CAMERA, "durationMs", "includeAudio"],
      defaults: { facing: "front", durationMs: 3000, format: "mp4" },
    },
    photos_latest: {
      command: "photos.latest",
      takes: ["limit", "maxWidth", "quality"],
      defaults: { ...PICTURE, limit: 1 },
    },
    screen_record: {
      command: "screen.record",
      takes: ["durationMs", "fps", "screenIndex", "includeAudio"],
      defaults: { durationMs: 10_000, fps: 10, format: "mp4" },
    },
    location_get: { command: "location.get", takes: ["maxAgeMs", "desiredAccuracy"] },
    notifications_list: { command: "notifications.list" },
    device_status: { command: "device.status" },
    device_info: { command: "device.info" },
    device_permissions: { command: "device.permissions" },
    device_health: { command: "device.health" },
  }),
);

const invalid = (message: string, remedy?: string): ClawError => new ClawError("INVALID_REQUEST", message, remedy);

function namedCall({ invokeCommand: command, invokeParamsJson }: Arguments): DeviceCall {
  if (!command) throw invalid("invoke needs invokeCommand", "describe shows a node's commands");
  try {
    return { command, params: JSON.parse(invokeParamsJson?.trim() || "{}") };
  } catch (error) {
    throw invalid(`invokeParamsJson is not JSON: ${describeError(error)}`);
  }
}

export function callsFor(args: Arguments): DeviceCall[] {
  if (args.action === "invoke") return [namedCall(args)];
  if (args.action === "notifications_action") {
    const params = {
      key: args.notificationKey,
      action: args.notificationAction,
      replyText: args.notificationReplyText,
    };
    if (!params.key || !params.action) throw invalid("It needs notificationKey and notificationAction");
    return [{ command: "notifications.actions", params }];
  }
  if (args.action === "notify" && !args.title && !args.body) throw invalid("notify needs a title or a body");
  if (args.action === "camera_snap" && args.facing === "both") {
    return ["front", "back"].flatMap((facing) => callsFor({ ...args, facing }));
  }
  const action = ACTIONS.get(args.action);
  if (!action) {
    throw invalid(
      `There is no action "${args.action}"`,
      `Use status, describe, invoke, ${[...ACTIONS.keys()].join(", ")}`,
    );
  }
  const given = Object.entries(args).filter(([name]) => action.takes?.includes(name));
  return [{ command: action.command, params: { ...action.defaults, ...Object.fromEntries(given) } }];
}
