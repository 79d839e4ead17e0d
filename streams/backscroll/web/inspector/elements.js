// Building the page. A string only ever becomes a text node, so stored text cannot become markup.

import { SignInNeeded } from "./api.js";

const TOAST_MILLISECONDS = 4000;
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const MINUTE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  return fill(made, ...children);
}

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat().filter(Boolean));
  return parent;
}

export const stored = (text, className = "") => element("span", { className: `stored ${className}`, dir: "auto" }, text);
export const badge = (name) => element("span", { className: `badge ${name}` }, name);
export const details = (...parts) => element("span", { className: "details" }, ...parts);
export const name = (text) => text && element("bdi", {}, text);
export const session = (id) => element("span", { className: "session", title: "Session" }, name(id));
export const day = (moment) => time(moment, DAY);
export const minute = (moment) => time(moment, MINUTE);

function time(moment, format) {
  return element("time", { dateTime: moment, title: moment }, format.format(new Date(moment)));
}

export function authors(sources) {
  return name([...new Set(sources.map((source) => source.author).filter(Boolean))].join(", "));
}

export function row(onclick, ...children) {
  return element("li", {}, element("button", { className: "row", onclick }, ...children));
}

/** A part of the page that loads. Starting again abandons the last load, so a late reply changes nothing. */
export function loader(errorId) {
  let current;
  return async (work) => {
    current?.abort();
    const { signal } = (current = new AbortController());
    fill(byId(errorId));
    try {
      await work(signal);
    } catch (error) {
      if (!signal.aborted) report(errorId, error);
    }
  };
}

export function report(errorId, error) {
  if (error instanceof SignInNeeded) dispatchEvent(new Event("sign-in-needed"));
  else fill(byId(errorId), error.message);
}

let toastTimer;

export function toast(text) {
  fill(byId("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(byId("toast")), TOAST_MILLISECONDS);
}
