import { defineExtension } from "claw/sdk";
import { application } from "./app.ts";
import { bot } from "./bot.ts";

export default defineExtension(() => ({ channels: { wecom: bot, "wecom-app": application } }));
