/** What the backend sends of a document's layout and of a collection's sync. */

/** A part of a document's text, and a character in that part. */
export interface Place {
  part: number;
  offset: number;
}

export interface Layout {
  parts: number;
  pages: (Place & { page: number })[];
  passage: [Place, Place] | null;
  /** The id that each link leads to, by its target as it is written. */
  targets: Record<string, string>;
}

export interface SyncSource {
  kind: string;
  every?: string;
  url?: string;
  has_secret?: boolean;
  header_names?: string[];
  [field: string]: unknown;
}

export interface SyncOutcome {
  status: "succeeded" | "held" | "failed";
  error?: string;
  warning?: string;
  finished_at: string;
  created: number;
  replaced: number;
  unchanged: number;
  removed: number;
  failed: number;
  held: number;
}

export interface SyncState {
  state: "idle" | "queued" | "running";
  progress?: { done: number; total: number };
  last_success: string | null;
  next_at: string | null;
  last: SyncOutcome | null;
  problems: number;
  files?: { path: string; error?: string; warnings?: string[] }[];
}
