// The shape of tool_search's result in Pi, for extensions that read it or create a compatible one.

export interface ToolSearchRankedMatch {
  name: string;
  description: string;
  score: number;
}

export interface ToolSearchDetails {
  version: 2;
  tool: "tool_search";
  status: "loaded" | "no_match";
  input: { query: string; normalizedQuery: string; limit: number };
  rankedMatches: ToolSearchRankedMatch[];
  /** The names of the matches that cells can call without loading. Absent if there are none. */
  cellTools?: string[];
  activation: { before: string[]; added: string[]; after: string[] };
  counts: { registered: number; searchable: number; matches: number; added: number };
  timing: { durationMs: number };
}

/** A set of tools, some of them active, that a search can load from. */
export interface ToolSearchScope {
  tools(): readonly { name: string; description: string; parameters?: unknown }[];
  active(): readonly string[];
  setActive(names: readonly string[]): void;
}

export interface ToolSearchOutcome {
  query: string;
  limit: number;
  matches: readonly { tool: { name: string; description: string }; score: number }[];
  activeBefore: readonly string[];
  added: readonly string[];
  registeredCount: number;
  searchableCount: number;
  durationMs: number;
}

export interface ToolSearchResult {
  content: { type: "text"; text: string }[];
  details: ToolSearchDetails;
}

/** Returns the tool_search result for a search that the caller performed. */
export function createToolSearchResult(outcome: ToolSearchOutcome): ToolSearchResult {
  const { query, limit, matches, durationMs } = outcome;
  const before = [...outcome.activeBefore];
  const added = [...outcome.added];
  const found = matches.length > 0;
  const text = found
    ? `Loaded tools: ${added.join(", ")}.`
    : `No inactive tools match ${JSON.stringify(query)}.`;

  return {
    content: [{ type: "text", text }],
    details: {
      version: 2,
      tool: "tool_search",
      status: found ? "loaded" : "no_match",
      input: { query, normalizedQuery: query.trim(), limit },
      rankedMatches: matches.map(({ tool: { name, description }, score }) => ({
        name,
        description,
        score,
      })),
      activation: { before, added, after: [...new Set([...before, ...added])] },
      counts: {
        registered: outcome.registeredCount,
        searchable: outcome.searchableCount,
        matches: matches.length,
        added: added.length,
      },
      timing: { durationMs },
    },
  };
}
