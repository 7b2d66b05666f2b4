import { translated } from "../language.ts";

export const words = translated({
  en: {
    intro: "The gateway's log, as it is written. Known secrets are taken out.",
    search: "Filter the log",
    show: "Show",
    levels: { all: "All", warn: "Warnings", error: "Errors" },
    pause: "Pause",
    resume: "Resume",
    log: "Log",
    empty: "No line to show",
    emptyHint: "New lines appear by themselves. For more detail, set `logging.level` to `debug` in Settings.",
  },
  zh: {
    intro: "网关的实时日志。已知的密钥都已去除。",
    search: "筛选日志",
    show: "显示",
    levels: { all: "全部", warn: "警告", error: "错误" },
    pause: "暂停",
    resume: "继续",
    log: "日志",
    empty: "没有可显示的日志",
    emptyHint: "新的日志会自动出现。想看更多细节，请在“设置”中把 `logging.level` 设为 `debug`。",
  },
});
