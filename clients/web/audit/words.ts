import { translated } from "../language.ts";

export const words = translated({
  en: {
    intro:
      "Every decision that claw made, the newest first. Rows are only ever added, and `claw audit verify` checks that none was changed.",
    search: "Search the record",
    show: "Show",
    decisions: { all: "All", allow: "Allowed", deny: "Refused" },
    everyone: (principal: string): string => `Only ${principal}: show everyone`,
    earlier: "Show earlier",
    empty: "Nothing is on record",
    emptyHint: "Send a message in the chat, or widen the search. Each host, file and tool that is used shows here.",
    actions: {
      net: "Connection",
      secret: "Secret",
      tool: "Tool",
      workspace: "File",
      exec: "Command",
      approval: "Approval",
      message: "Message",
      pairing: "Pairing",
      config: "Settings",
      "grant.add": "Granted",
      "grant.revoke": "Revoked",
      install: "Installed",
      uninstall: "Removed",
    },
  },
  zh: {
    intro: "claw 做过的每一个决定，最新的在前。记录只增不改，`claw audit verify` 可以检查是否被篡改。",
    search: "搜索记录",
    show: "显示",
    decisions: { all: "全部", allow: "已允许", deny: "已拒绝" },
    everyone: (principal: string): string => `仅 ${principal}：改为显示全部`,
    earlier: "显示更早的记录",
    empty: "没有记录",
    emptyHint: "在对话里发一条消息，或放宽搜索条件。用到的每个主机、文件和工具都会显示在这里。",
    actions: {
      net: "连接",
      secret: "密钥",
      tool: "工具",
      workspace: "文件",
      exec: "命令",
      approval: "审批",
      message: "消息",
      pairing: "配对",
      config: "设置",
      "grant.add": "授权",
      "grant.revoke": "撤销",
      install: "安装",
      uninstall: "卸载",
    },
  },
});

/** `workspace.read` is "File (read)". An action with no name here keeps the log's own. */
export function actionName(action: string): string {
  const names = new Map(Object.entries(words.actions));
  const [first = "", second = ""] = action.split(".");
  const family = names.get(first);
  return names.get(action) ?? (family ? `${family} (${second})` : (names.get(second) ?? action));
}
