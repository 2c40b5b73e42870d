"use strict";

const PAUSE_MS = 300;
const RETRY_MS = 2000;
const byId = (id) => document.getElementById(id);
const unsaved = new Set();
let drafts, criteria, current, timer;
let saving = false;

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function show(message, failed = false) {
  Object.assign(byId("status"), { textContent: message, className: failed ? "failed" : "" });
}

function changed() {
  unsaved.add(current);
  show("Saving…");
  clearTimeout(timer);
  timer = setTimeout(save, PAUSE_MS);
}

// One request at a time, as each needs the revision that the one before it returned.
async function save() {
  if (saving) return;
  saving = true;
  let problem = "";
  for (const id of [...unsaved]) {
    unsaved.delete(id);
    try {
      const body = JSON.stringify(drafts.get(id));
      const reply = await fetch(`drafts/${encodeURIComponent(id)}`, { method: "PUT", body });
      const result = await reply.json();
      if (!reply.ok) throw new Error(result.error);
      drafts.get(id).revision = result.revision;
    } catch (error) {
      unsaved.add(id);
      problem = `Query ${id} is not saved: ${error instanceof TypeError ? "the server does not answer" : error.message}`;
    }
  }
  saving = false;
  if (problem || !unsaved.size) show(problem || "Saved", Boolean(problem));
  if (unsaved.size) timer = setTimeout(save, problem ? RETRY_MS : 0);
}

function field(title, rows, value, store) {
  const area = element("textarea", { rows, value });
  area.setAttribute("aria-label", title);
  area.addEventListener("input", () => { store(area.value); changed(); });
  return element("label", { className: "field" }, title, area);
}

const textOf = (title, rows, holder, key) => field(title, rows, holder[key], (text) => { holder[key] = text; });

function markEditor(mark, title, name) {
  const scores = [1, 2, 3, 4, 5].map((score) => {
    const radio = element("input", { type: "radio", name, checked: mark.score === score });
    radio.addEventListener("change", () => { mark.score = score; changed(); });
    return element("label", {}, radio, ` ${score}`);
  });
  return element("fieldset", {}, element("legend", {}, title), ...scores, textOf("Why?", 2, mark, "feedback"));
}

function responseEditor(response, at, all) {
  const marks = Object.entries(criteria).map(([key, title]) => markEditor(response[key], title, `${key}-${at}`));
  const remove = () => {
    if (!confirm("Remove this response and your verdict on it?")) return;
    all.splice(at, 1);
    changed();
    open(current);
  };
  return element("section", {}, textOf(`Response ${at + 1}`, 7, response, "contents"),
    element("div", { className: "marks" }, ...marks), element("button", { onclick: remove }, "Remove"));
}

function listQueries() {
  byId("queries").replaceChildren(...[...drafts].map(([id, draft]) => {
    const button = element("button", { onclick: () => open(id) }, `${id}. ${draft.query || "(empty)"}`);
    if (id === current) button.setAttribute("aria-current", "true");
    return button;
  }));
}

function open(id) {
  current = id;
  const draft = drafts.get(id);
  const addResponse = () => {
    const marks = Object.keys(criteria).map((key) => [key, { score: null, feedback: "" }]);
    draft.response_list.push({ contents: "", ...Object.fromEntries(marks) });
    open(id);
  };
  listQueries();
  byId("editor").replaceChildren(
    field("Your query, as you would type it", 1, draft.query, (text) => { draft.query = text; listQueries(); }),
    textOf("What you really need, and why", 3, draft, "gold_information_need"),
    element("p", {}, "Score each response from 1, not at all what you want, to 5. It counts once it has all four scores."),
    ...draft.response_list.map(responseEditor),
    element("button", { onclick: addResponse }, "+ Add a response"),
    textOf("Your ideal response", 5, draft, "gold_response"),
    field("Its facts, one on each line", 4, draft.gold_information.join("\n"), (text) => {
      draft.gold_information = text.split("\n").filter((line) => line.trim());
    }),
  );
}

function addQuery() {
  const id = String(1 + Math.max(0, ...[...drafts.keys()].map(Number).filter(Number.isInteger)));
  const blank = { query: "", gold_information_need: "", gold_response: "" };
  drafts.set(id, { ...blank, revision: 0, response_list: [], gold_information: [] });
  open(id);
  byId("editor").querySelector("textarea").focus();
}

async function start() {
  const state = await (await fetch("drafts")).json();
  if (state.error) return show(state.error, true);
  [drafts, criteria] = [new Map(state.drafts), state.criteria];
  byId("title").textContent = `Queries of ${state.user}`;
  byId("new").onclick = addQuery;
  if (drafts.size) open(drafts.keys().next().value);
}

addEventListener("beforeunload", (event) => { if (unsaved.size || saving) event.preventDefault(); });
start();
