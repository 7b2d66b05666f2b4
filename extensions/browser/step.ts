import type { Call, ImageBlock } from "claw/sdk";
import type { Browser } from "./browser.ts";
import type { Settings } from "./profiles.ts";
import type { Tab } from "./tab.ts";

/** What an action works with. */
export interface Step {
  browser: Browser;
  tab: Tab;
  call: Call;
  settings: Settings;
  timeout: number;
  /** The room in the result for the page's text. */
  maxChars: number;
}

export interface Outcome {
  /** In our own words. */
  said?: string;
  /** In the page's. */
  outside?: string;
  image?: ImageBlock;
  details?: Record<string, unknown>;
}
