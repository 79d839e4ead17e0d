// The profile's counts, and its pending and failed work.

import { call, view } from "./api.js";
import { byId, element, fill, loader, name, report, toast } from "./elements.js";
import { refreshMemories } from "./memories.js";

const BUSY_MILLISECONDS = 1000;
const IDLE_MILLISECONDS = 10000;
const COUNTS = { memories: "Memories", messages: "Messages", pending: "Pending", failed: "Failed" };

const load = loader("page-error");
let timer;

export function stopStatus() {
  clearTimeout(timer);
  load(() => ["counts", "mode"].forEach((id) => fill(byId(id))));
  byId("trouble").hidden = true;
}

export function watchStatus(previous) {
  clearTimeout(timer);
  return load(async (signal) => {
    let status = previous;
    try {
      if (!(previous && document.hidden)) status = await call("status", {}, signal);
      draw(status);
      if (previous && Object.keys(COUNTS).some((key) => status[key] !== previous[key])) refreshMemories();
    } finally {
      const pause = status?.pending ? BUSY_MILLISECONDS : IDLE_MILLISECONDS;
      if (!signal.aborted) timer = setTimeout(watchStatus, pause, status);
    }
  });
}

function draw(status) {
  const tiles = Object.entries(COUNTS).map(([key, label]) =>
    element(
      "div",
      { id: `count-${key}`, className: status[key] ? "some" : "" },
      element("dt", {}, label),
      element("dd", {}, status[key].toLocaleString()),
    ),
  );
  fill(byId("counts"), tiles);
  fill(
    byId("mode"),
    status.model ? ["Memories and answers are written by ", name(status.model), "."] : null,
    !status.model && "No model is set: memories are sentences as they were said, and answers are quotations.",
    view.readOnly && " This token may only read.",
  );
  const problem = [status.failed && "Some messages are stored, but could not be made into memories.", status.problem];
  const text = problem.filter(Boolean).join(" ");
  // It is read aloud whenever it is written.
  if (byId("problem").textContent !== text) fill(byId("problem"), text);
  byId("trouble").hidden = !text;
  byId("retry").hidden = !status.failed || view.readOnly;
}

byId("retry").onclick = async () => {
  try {
    await call("retry");
    toast("Queued again.");
    await Promise.all([watchStatus(), refreshMemories()]);
  } catch (error) {
    report("page-error", error);
  }
};
