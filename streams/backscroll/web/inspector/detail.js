// One memory: its versions as a timeline, its sources among their neighbours, and forgetting or deleting it.

import { call, everyPage, view } from "./api.js";
import { badge, byId, day, details, element, fill, loader, minute, name } from "./elements.js";
import { report, row, session, stored, toast } from "./elements.js";

const SOURCES_OPEN = 3;
const REMOVALS = {
  forget: {
    verb: "Forget",
    done: "Forgotten.",
    effect: "It will no longer be recalled, and neither will the sentence it came from. It stays in the history.",
  },
  delete: {
    verb: "Delete",
    done: "Deleted.",
    effect: "It will be erased, with its source messages and whatever else rests only on them. This cannot be undone.",
  },
};

const dialog = byId("detail");
const load = loader("detail-error");

export function closeDetail() {
  byId("confirm").close();
  dialog.close();
}

function open(title, contents) {
  fill(byId("detail-title"), title);
  fill(byId("detail-body"));
  if (!dialog.open) dialog.showModal();
  byId("detail-title").focus();
  load(async (signal) => fill(byId("detail-body"), await contents(signal)));
}

export function openMessage(id) {
  open("Message", (signal) => conversation(id, signal));
}

export function openMemory(id) {
  open("Memory", async (signal) => {
    const [memory, versions] = await Promise.all([
      call("get", { id }, signal),
      everyPage("history", "memories", { id }, signal),
    ]);
    return [
      stored(memory.content, "statement"),
      details(badge(memory.type), badge(memory.status), memory.topic && element("code", { title: "Topic" }, memory.topic)),
      element("h3", {}, "History"),
      element("ol", { className: "timeline" }, versions.map((version) => milestone(version, version.id === id))),
      element("h3", {}, memory.sources.length > 1 ? "Sources" : "Source"),
      ...memory.sources.map((each, index) => source(each, index < SOURCES_OPEN, signal)),
      !view.readOnly && actions(memory),
    ];
  });
}

function milestone({ id, status, content, validFrom, validTo }, isShown) {
  const period = element("span", {}, validTo ? [day(validFrom), " to ", day(validTo)] : ["From ", day(validFrom)]);
  const item = row(() => openMemory(id), details(period, badge(status)), stored(content, `excerpt ${status}`));
  item.className = status;
  if (isShown) item.firstChild.ariaCurrent = "true";
  return item;
}

function source({ id, sessionId, timestamp, url }, open, signal) {
  const body = element("div", {});
  const link = /^https?:\/\//i.test(url) && element("a", { href: url, target: "_blank", rel: "noreferrer" }, "Open the original");
  async function ontoggle() {
    if (body.firstChild) return;
    try {
      fill(body, await conversation(id, signal), link);
    } catch (error) {
      fill(body, element("p", { className: "alert" }, error.message));
    }
  }
  const heading = element("summary", {}, session(sessionId), " ", day(timestamp));
  return element("details", { className: "source", ontoggle, open }, heading, body);
}

async function conversation(id, signal) {
  const { messages } = await call("context", { id }, signal);
  const lines = messages.map((message) =>
    element(
      "li",
      { ariaCurrent: message.id === id ? "true" : null },
      details(element("b", {}, name(message.author ?? message.role)), minute(message.timestamp)),
      message.content.trim() ? stored(message.content) : element("i", { className: "soft" }, "Forgotten"),
    ),
  );
  return element("ol", { className: "conversation" }, lines);
}

function actions({ id, status }) {
  const button = (operation, className) =>
    element("button", { className, onclick: () => remove(operation, id) }, REMOVALS[operation].verb);
  return element("div", { className: "actions" }, status !== "forgotten" && button("forget", ""), button("delete", "danger"));
}

async function remove(operation, id) {
  if (!(await confirmed(REMOVALS[operation]))) return;
  try {
    await call(operation, { id });
  } catch (error) {
    report("detail-error", error);
    byId("detail-title").focus();
    return;
  }
  dialog.close();
  // The row that had the focus is about to go.
  byId("memories-title").focus({ preventScroll: true });
  toast(REMOVALS[operation].done);
  dispatchEvent(new Event("memory-removed"));
}

function confirmed({ verb, effect }) {
  const question = byId("confirm");
  fill(byId("confirm-title"), `${verb} this memory?`);
  fill(byId("confirm-text"), effect);
  fill(byId("confirm-yes"), verb);
  question.returnValue = "";
  question.showModal();
  return new Promise((resolve) => (question.onclose = () => resolve(question.returnValue === "yes")));
}

byId("close-detail").onclick = closeDetail;
dialog.onclick = (event) => {
  const onBackdrop = event.target === dialog && event.clientX < dialog.getBoundingClientRect().left;
  if (onBackdrop) closeDetail();
};
