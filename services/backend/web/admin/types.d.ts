/** What the gateway's admin routes send. */

export interface Person {
  id: string;
  name: string;
  email: string | null;
  /** With those of `issuer_groups`. */
  groups: string[];
  issuer_groups: string[];
  scopes: string[];
}

export interface Policy {
  id: string;
  tools: string;
  action: "allow" | "approve" | "deny";
  groups: string[];
  tool_count: number;
}

export interface Skill {
  name: string;
  description: string;
  prompt: string;
  tools: string[];
  missing_tools: string[];
}

export interface Agent {
  id: string;
  name: string;
  description: string;
  skills: string[];
  missing_skills: string[];
}

export interface Script {
  name: string;
  description: string;
  input_schema?: object | null;
  code: string;
  read_only?: boolean;
}

export interface ToolChange {
  tool: string;
  source: string;
  kind: "added" | "changed" | "removed";
  withheld: boolean;
  noticed_at: string;
  digest: string;
  /** A unified diff. */
  diff: string;
}

export interface UsageLine {
  day: string;
  caller: string | null;
  name: string | null;
  model: string;
  turns: number;
  calls: number;
  tokens: number;
}

export interface Budget {
  holder: string;
  daily_tokens: number;
  spent_today: number;
}
