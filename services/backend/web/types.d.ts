/** What the backend sends, and what the page's parts share. */

export type Child = Node | string | false | null | undefined | Child[];

export interface Page {
  element: HTMLElement;
  /** Called on each visit, with what the address names: a conversation, a document or a tool. */
  show(item: string): void;
}

export interface Session {
  about: { model: string; builtin_planner: boolean; mcp_url: string; trace_url: string | null };
  me: {
    auth: "none" | "required";
    caller: string;
    scopes: string[];
    person?: string;
    groups?: string[];
  };
}

export interface SignInState {
  signed_in: boolean;
  has_issuer: boolean;
  /** Why the sign-in that has just come back from the issuer failed. */
  failure: string | null;
  /** The public address, if one is set. */
  address: string | null;
}

export interface ConsentRequest {
  client_name: string;
  /** Where its metadata document is, if it has one. */
  client_host: string | null;
  redirect_uri: string;
  stays_on_device: boolean;
  scopes: string[];
  is_whole_account: boolean;
}

export interface Client {
  id: string;
  kind: "client" | "browser" | "invitation";
  name: string;
  redirect_uri: string | null;
  scopes: string[] | null;
  is_current: boolean;
  created_at: string;
}

export interface Connection {
  source: string;
  type: "header" | "query" | "basic" | "oauth";
  per_person: boolean;
  status: "not_connected" | "connected" | "refused";
  origins: string[];
  connected_at: string | null;
}

export interface Key {
  id: string;
  name: string;
  person: string | null;
  scopes: string[];
  agents: string[];
  tools: string[];
  status: "active" | "expired" | "revoked";
  expires_at: string;
}

export interface Listing {
  total: number;
  next_cursor: string | null;
}

export interface Collection {
  name: string;
  writable: boolean;
  description: string;
  documents: number;
  /** Only its writers are told these three. */
  readers?: string[];
  writers?: string[];
  source?: import("./documents/types.js").SyncSource;
  sync?: import("./documents/types.js").SyncState;
}

/** What a document and its passages say of themselves. Another server's passages may say none. */
export interface Labels {
  collection?: string;
  updated_at?: string | null;
  url?: string;
  format?: "markdown" | "text";
}

export interface Passage extends Labels {
  document_id: string;
  title: string;
  section: string | null;
  page: number | null;
  text: string;
  anchor?: string;
  matched_words?: string[];
  reached_from?: { title: string };
}

export interface ToolCall {
  name: string;
  arguments: unknown;
  result?: unknown;
  is_error?: boolean;
  /** Missing while the call runs. */
  duration_ms?: number;
  /** It has not run, and waits for approval. */
  pending?: boolean;
  /** The page on which to connect the account that it lacked. */
  connect_link?: string;
  /** What a write that failed has changed. */
  effect?: "unknown" | "done" | "partial";
  /** It was not sent, as an earlier try made the same write. */
  reused?: boolean;
  /** Why a call that was held did not run. */
  approval?: "rejected" | "expired";
  /** What the model wrote before it. */
  preamble?: string;
}

export interface Approval {
  id: string;
  name: string;
  arguments: unknown;
}

export interface HeldCall extends Approval {
  status: "pending" | "running" | "succeeded" | "failed" | "rejected" | "expired" | "unknown";
  origin: "chat" | "direct";
  caller_name: string | null;
  error?: string;
}

export interface Reply {
  response: string;
  tool_calls: ToolCall[];
  sources: Passage[];
  model: string;
  trace_id: string;
  conversation_id?: string;
  pending_approval?: Approval;
  not_kept?: boolean;
}

export interface KeptTurn extends Reply {
  message: string;
  agent?: string;
  decided_elsewhere?: boolean;
  /** Why it has no answer. */
  error?: string;
}

export interface ConversationSummary {
  conversation_id: string;
  title: string;
  updated_at: string;
}

export interface DocumentSummary extends Labels {
  document_id: string;
  title: string;
  tags: string[];
  chunks: number;
  warnings?: string[];
}

export interface Neighbour {
  document_id: string;
  title: string;
  direction: "in" | "out" | "both";
}

export interface DocumentPart extends Omit<DocumentSummary, "chunks"> {
  text: string;
  next_cursor: string | null;
  previous_cursor?: string;
  links?: Neighbour[];
  layout?: import("./documents/types.js").Layout;
}

export interface UploadStatus {
  status: "created" | "replaced" | "unchanged" | "failed";
  error?: string;
  exists?: boolean;
  pending_approval?: Approval;
  warnings?: string[];
}

export interface Schema {
  type?: string | string[];
  description?: string;
  default?: unknown;
  enum?: unknown[];
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
  minimum?: number;
  maximum?: number;
  $ref?: string;
}

export interface ToolDetails {
  name: string;
  description: string;
  source: string | null;
  annotations?: { read_only: boolean; destructive: boolean };
  input_schema: Schema;
}

/** A registered API or MCP server. */
export interface Source {
  name: string;
  tool_count: number;
  error: string | null;
  title?: string;
  url?: string | null;
  spec_url?: string | null;
  base_url?: string | null;
  header_names: string[];
  deleted_tools: string[];
  auth?: Auth;
  proposed_auth?: Auth[];
  trust_annotations?: boolean;
  pin?: boolean;
  timeout?: string | null;
  warnings?: string[];
  tags?: string[];
  operations?: string[];
  origins?: string[];
  skipped?: { operation: string; reason: string }[];
}

export interface Auth {
  type: "none" | "header" | "query" | "basic" | "client_credentials" | "oauth";
  name?: string;
  prefix?: string;
  authorization_url?: string;
  token_url?: string;
  client_id?: string;
  scopes?: string[];
  per_person?: boolean;
}

export interface Health {
  status: "healthy" | "degraded" | "unhealthy";
  detail?: string;
}

export interface ServiceHealth extends Health {
  service: string;
  version: string | null;
  replicas: number;
  checks: Record<string, Health>;
}

export interface AuditRecord {
  time: string;
  caller_name?: string;
  action: string;
  tool?: string;
  origin?: string;
  outcome: string;
  detail?: string;
  duration_ms?: number;
  trace_id: string;
  approval_id?: string;
  /** The run of a script that it belongs to. */
  script?: string;
  count?: number;
}

export type MarkdownNode =
  | string
  | {
      tag: keyof HTMLElementTagNameMap;
      children: MarkdownNode[];
      href?: string;
      target?: string;
      start?: number;
      align?: string;
    };
