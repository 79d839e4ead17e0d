// The list of memories, and its filters.

import { call } from "./api.js";
import { openMemory } from "./detail.js";
import { authors, badge, byId, day, details, fill, loader, row, session, stored } from "./elements.js";

const PAGE = 20;

const load = loader("list-error");
const list = byId("memories");
const sessionsSeen = new Set();
let shown = { filters: null, cursor: null };

export function clearMemories() {
  byId("filters").reset();
  sessionsSeen.clear();
  load(() => [list, byId("sessions")].forEach((part) => fill(part)));
  byId("more").hidden = byId("no-memories").hidden = true;
}

export function loadMemories() {
  const filters = { type: byId("type").value || null, status: byId("state").value, sessionId: byId("session").value };
  return load(async (signal) => fill(list, await page(filters, null, signal)));
}

/** Shows what has arrived meanwhile, unless that would take away the reader's place. */
export function refreshMemories() {
  const inUse = list.children.length > PAGE || list.contains(document.activeElement) || byId("detail").open;
  if (!inUse) return loadMemories();
}

async function page(filters, after, signal) {
  const { memories, cursor } = await call("list", { ...filters, limit: PAGE, cursor: after }, signal);
  shown = { filters, cursor };
  byId("more").hidden = !cursor;
  byId("no-memories").hidden = Boolean(after) || memories.length > 0;
  for (const { sessionId } of memories) {
    if (!sessionsSeen.has(sessionId)) byId("sessions").append(new Option(sessionId, sessionId));
    sessionsSeen.add(sessionId);
  }
  return memories.map(memoryRow);
}

function memoryRow({ id, type, status, content, sources, validFrom, sessionId }) {
  return row(
    () => openMemory(id),
    stored(content, `excerpt ${status}`),
    details(badge(type), status !== "current" && badge(status), authors(sources), day(validFrom), session(sessionId)),
  );
}

byId("type").onchange = byId("state").onchange = byId("session").oninput = loadMemories;
byId("filters").onsubmit = (event) => event.preventDefault();
byId("more").onclick = () =>
  load(async (signal) => {
    const rows = await page(shown.filters, shown.cursor, signal);
    list.append(...rows);
    rows[0]?.firstChild.focus();
  });
