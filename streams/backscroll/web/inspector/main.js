// Signing in, and choosing a profile. The choice is kept in the URL, so that it can be linked to.

import { call, everyPage, request, token, view } from "./api.js";
import { clearAnswer, refreshAnswer } from "./ask.js";
import { closeDetail } from "./detail.js";
import { byId, fill, loader } from "./elements.js";
import { clearMemories, loadMemories } from "./memories.js";
import { stopStatus, watchStatus } from "./status.js";

const NAMESPACES_PER_PAGE = 1000;

const load = loader("page-error");

function show(screen) {
  for (const id of ["sign-in", "no-profiles", "workspace"]) byId(id).hidden = id !== screen;
}

function offer(id, names, chosen) {
  const all = !chosen || names.includes(chosen) ? names : [chosen, ...names];
  fill(byId(id), all.map((name) => new Option(name, name, false, name === chosen)));
}

function leaveProfile() {
  show(null);
  stopStatus();
  closeDetail();
  clearAnswer();
  clearMemories();
}

async function openFromUrl(signal) {
  leaveProfile();
  const wanted = new URLSearchParams(location.hash.slice(1));
  const access = await request("access", { signal });
  view.readOnly = access.readOnly;
  byId("sign-out").hidden = !token.get();

  const found = await everyPage("listNamespaces", "namespaces", { limit: NAMESPACES_PER_PAGE }, signal);
  const namespaces = found.map((namespace) => namespace.name);
  const usual = namespaces.includes("default") ? "default" : (namespaces[0] ?? access.namespaces[0]);
  view.namespace = wanted.get("namespace") || usual;
  offer("namespace", namespaces, view.namespace);
  byId("pickers").hidden = false;

  const { profiles, cursor } = await call("listProfiles", {}, signal);
  profiles.sort(new Intl.Collator().compare);
  view.profile = wanted.get("profile") || profiles[0];
  offer("profile", profiles, view.profile);
  byId("profile").disabled = !view.profile;
  byId("by-name").hidden = !cursor;
  show(view.profile ? "workspace" : "no-profiles");
  if (view.profile) await Promise.all([watchStatus(), loadMemories()]);
}

function go(place) {
  location.hash = new URLSearchParams(place);
}

function askForToken() {
  leaveProfile();
  fill(byId("sign-in-error"), token.get() && "The server does not accept that token.");
  token.clear();
  byId("pickers").hidden = byId("sign-out").hidden = true;
  show("sign-in");
  byId("token").focus();
}

byId("namespace").onchange = ({ target }) => go({ namespace: target.value });
byId("profile").onchange = ({ target }) => go({ namespace: view.namespace, profile: target.value });
byId("by-name").onsubmit = (event) => {
  event.preventDefault();
  go({ namespace: view.namespace, profile: byId("profile-name").value });
};
byId("sign-in").onsubmit = async (event) => {
  event.preventDefault();
  token.set(byId("token").value.trim());
  event.target.reset();
  await load(openFromUrl);
  byId("question").focus();
};
byId("sign-out").onclick = () => {
  token.clear();
  location.replace(location.pathname);
};

addEventListener("sign-in-needed", askForToken);
addEventListener("hashchange", () => load(openFromUrl));
addEventListener("memory-removed", () => {
  watchStatus();
  loadMemories();
  refreshAnswer();
});
load(openFromUrl);
