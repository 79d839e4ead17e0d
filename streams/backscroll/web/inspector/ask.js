// A question, its answer, and the evidence with the channels that found it.

import { call } from "./api.js";
import { openMemory, openMessage } from "./detail.js";
import { authors, badge, byId, day, details, element, fill, loader, row, session, stored } from "./elements.js";

// The channels whose own names do not say enough.
const CHANNELS = { topic: "Topic key", text: "Full text", hyde: "HyDE" };

const load = loader("ask-error");
let asked = null;

function note(text) {
  fill(byId("answer"), element("p", { className: "empty" }, text));
  fill(byId("evidence"));
}

export function clearAnswer() {
  asked = null;
  byId("ask").reset();
  load(() => note("Ask what an agent would ask, to see the answer it would get and the evidence behind it."));
}

export function refreshAnswer() {
  if (!asked) return;
  load(async (signal) => {
    note("Searching…");
    try {
      draw(await call("recall", { query: asked }, signal));
    } catch (error) {
      if (!signal.aborted) fill(byId("answer"));
      throw error;
    }
  });
}

function draw({ answer, notice, candidates, citations }) {
  fill(
    byId("answer"),
    answer ? stored(answer, "answer") : element("p", { className: "empty" }, "Nothing remembered answers that."),
    notice && element("p", { className: "notice" }, notice),
  );
  if (!candidates.length) return;
  const rows = candidates.map((candidate) => evidence(candidate, citations.includes(candidate.id)));
  fill(
    byId("evidence"),
    element("h3", {}, answer ? "Evidence" : "Nearest matches"),
    element("ol", { className: "rows" }, rows),
  );
}

function evidence(candidate, cited) {
  const { id, kind, status, content, sources, sessionId, channels, score } = candidate;
  const ranks = Object.entries(channels).map(([channel, rank]) =>
    element(
      "span",
      { className: "channel", title: `Rank ${rank} in this channel` },
      `${CHANNELS[channel] ?? channel.replaceAll("_", " ")} `,
      element("b", {}, `#${rank}`),
    ),
  );
  return row(
    () => (kind === "memory" ? openMemory(id) : openMessage(id)),
    stored(content, `excerpt ${status}`),
    details(
      cited && badge("cited"),
      badge(kind),
      status !== "current" && badge(status),
      authors(sources),
      sources.length > 0 && day(sources[0].timestamp),
      session(sessionId),
      element("span", { className: "score" }, `score ${score.toFixed(2)}`),
    ),
    details(ranks),
  );
}

byId("ask").onsubmit = (event) => {
  event.preventDefault();
  asked = byId("question").value;
  refreshAnswer();
};
