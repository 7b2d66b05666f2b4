import { defineExtension, markOutsideText, type ToolResult } from "claw/sdk";
import type { Arguments } from "./arguments.ts";
import { cliFor } from "./cli.ts";
import { Driver } from "./driver.ts";
import type { Settings } from "./profiles.ts";

/** Room for the rest of a result, so that the core need not clip the mark at the end of the page's text. */
const OWN_CHARS = 2000;

export default defineExtension((claw) => {
  const driver = new Driver((claw.settings.browser ?? {}) as Settings);
  return {
    tools: {
      async browser(args: Arguments, call): Promise<ToolResult> {
        const maxChars = Math.max(call.maxResultChars - OWN_CHARS, 500);
        const { said, outside, image, details, isError } = await driver.run(args, call, maxChars);
        const parts = [details && JSON.stringify(details), said, outside && markOutsideText(outside)];
        const text = parts.filter(Boolean).join("\n");
        return { content: [{ type: "text", text }, ...(image ? [image] : [])], details, isError };
      },
    },
    cli: cliFor(driver),
  };
});
