"use strict";
// Leaves are nodes 0 … n−1, and children come before their parents.
const element = (id) => document.getElementById(id);
const { names, parent, depth, first, size, families, family, day } = JSON.parse(element("data").textContent);
const leaves = names.length, nodes = parent.length, root = nodes - 1;
const canvas = element("tree"), pen = canvas.getContext("2d");

const GREY = "#9aa3ad", DIMMED = "#dde1e6", MARGIN = 14, STRIP = 14, LABELS = 300, AXIS = 30, LABEL_ROW = 11, FEWEST_ROWS = 12;
const PALETTE = ["#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#bcbd22", "#17becf", "#393b79"];
const RAMP = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [222, 200, 20]];
const SHADES = 32;

const leafAt = new Int32Array(leaves);
for (let leaf = 0; leaf < leaves; leaf++) leafAt[first[leaf]] = leaf;
const known = day.filter((value) => value !== null);
const earliest = known.reduce((a, b) => Math.min(a, b), Infinity);
const latest = known.reduce((a, b) => Math.max(a, b), -Infinity);
const dateText = (value) => (value === null ? "" : new Date(value * 864e5).toISOString().slice(0, 10));
const familyText = (leaf) => families[family[leaf]] ?? "";
const count = (number) => number.toLocaleString("en");

const familyColours = families.map((_, rank) => PALETTE[rank] ?? `hsl(${(rank * 137.5) % 360} 55% ${40 + (rank % 3) * 12}%)`);
const dateColours = Array.from({ length: SHADES }, (_, shade) => {
  const at = (shade / (SHADES - 1)) * (RAMP.length - 1), low = Math.min(Math.floor(at), RAMP.length - 2);
  return `rgb(${RAMP[low].map((value, channel) => Math.round(value + (at - low) * (RAMP[low + 1][channel] - value)))})`;
});

// A clade takes its family if it has only one, and its earliest date.
const row = new Float64Array(nodes), topChild = new Float64Array(nodes).fill(Infinity), lowChild = new Float64Array(nodes);
const cladeFamily = family.concat(Array(nodes - leaves).fill(-1)), cladeDay = day.concat(Array(nodes - leaves).fill(null));
const MIXED = -2;
for (let node = 0; node < nodes; node++) {
  row[node] = node < leaves ? first[node] + 0.5 : (topChild[node] + lowChild[node]) / 2;
  const up = parent[node];
  if (up < 0) continue;
  topChild[up] = Math.min(topChild[up], row[node]);
  lowChild[up] = Math.max(lowChild[up], row[node]);
  if (cladeFamily[up] === -1) cladeFamily[up] = cladeFamily[node];
  else if (cladeFamily[node] !== -1 && cladeFamily[node] !== cladeFamily[up]) cladeFamily[up] = MIXED;
  if (cladeDay[node] !== null) cladeDay[up] = Math.min(cladeDay[up] ?? Infinity, cladeDay[node]);
}
const colours = {
  family: cladeFamily.map((rank) => familyColours[rank] ?? GREY),
  date: cladeDay.map((value) => (value === null ? GREY : dateColours[Math.round(((value - earliest) / (latest - earliest || 1)) * (SHADES - 1))])),
};

const view = { top: 0, rows: leaves };
const holdsMatch = new Uint8Array(nodes);
let branchUnder = () => -1;
let matches = [], current = -1, selected = -1, drawPending = false;
const plotHeight = () => Math.max(1, canvas.clientHeight - AXIS);

function show(top, rows) {
  view.rows = Math.min(leaves, Math.max(FEWEST_ROWS, rows));
  view.top = Math.min(leaves - view.rows, Math.max(0, top));
  const last = Math.min(leaves, Math.ceil(view.top + view.rows));
  element("shown").textContent = `leaves ${count(Math.floor(view.top) + 1)}–${count(last)} of ${count(leaves)}`;
  if (!drawPending) requestAnimationFrame(draw);
  drawPending = true;
}
const refresh = () => show(view.top, view.rows);

function zoom(factor, anchor = 0.5) {
  const rows = Math.min(leaves, Math.max(FEWEST_ROWS, view.rows * factor));
  show(view.top + anchor * (view.rows - rows), rows);
}

function draw() {
  drawPending = false;
  const width = canvas.clientWidth, height = plotHeight(), ratio = window.devicePixelRatio;
  canvas.width = width * ratio;
  canvas.height = canvas.clientHeight * ratio;
  pen.scale(ratio, ratio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  const rowHeight = height / view.rows, labelled = rowHeight >= LABEL_ROW;
  const from = Math.floor(view.top), to = Math.min(leaves, Math.ceil(view.top + view.rows));
  const strips = width - MARGIN - 2 * STRIP - (labelled ? Math.min(LABELS, width / 2) : 0);

  // The horizontal scale fits the leaves in view, from a little above the shallowest fork.
  let shallow = Infinity, deep = -Infinity;
  for (let at = from; at < to; at++) {
    deep = Math.max(deep, depth[leafAt[at]]);
    shallow = Math.min(shallow, depth[Math.max(0, parent[leafAt[at]])]);
  }
  const left = view.rows === leaves ? 0 : Math.max(0, shallow - 0.25 * (deep - shallow));
  const scale = (strips - 2 * MARGIN) / (deep - left || 1);
  const x = (node) => Math.max(-1, MARGIN + (depth[node] - left) * scale);
  const y = (at) => Math.min(height + 1, Math.max(-1, (at - view.top) * rowHeight));

  branchUnder = (atX, atY) => {
    let best = -1, least = 5;
    for (let node = leaves; node < root; node++) {
      const gap = Math.abs((row[node] - view.top) * rowHeight - atY);
      if (gap < least && atX > x(parent[node]) - 3 && atX < x(node) + 3) [best, least] = [node, gap];
    }
    return best;
  };

  pen.save();
  pen.rect(0, 0, width, height);
  pen.clip();
  if (selected >= 0) {
    pen.fillStyle = "#fff3bf";
    pen.fillRect(0, (first[selected] - view.top) * rowHeight, width, Math.max(2, size[selected] * rowHeight));
  }
  const colour = colours[element("colour").value], thickness = labelled ? 1.5 : 1;
  if (matches.length) drawBranches(x, y, from, to, thickness, () => DIMMED);
  drawBranches(x, y, from, to, thickness, (node) => (!matches.length || holdsMatch[node]) && colour[node]);
  for (let at = from; at < to; at++) {
    ["family", "date"].forEach((kind, column) => {
      pen.fillStyle = colours[kind][leafAt[at]];
      pen.fillRect(strips + column * STRIP, (at - view.top) * rowHeight, STRIP - 2, Math.max(rowHeight, 1 / ratio));
    });
    if (labelled) drawLabel(leafAt[at], x(leafAt[at]), strips, y(at + 0.5));
  }
  pen.fillStyle = "#000";
  for (const leaf of matches) {
    if (first[leaf] >= from && first[leaf] < to) pen.fillRect(strips - 9, y(row[leaf]) - 1, 7, 2);
  }
  pen.restore();
  drawAxis(left, deep, scale, height);
  pen.textAlign = "right";
  pen.fillText("family │ date", strips + 2 * STRIP + 12, height + 23);
}

// Thin rectangles, which a canvas fills far faster than it strokes one path of many lines.
function drawBranches(x, y, from, to, thickness, colourOf) {
  for (let node = root; node >= 0; node--) {
    if (first[node] >= to || first[node] + size[node] <= from || !colourOf(node)) continue;
    pen.fillStyle = colourOf(node);
    if (node !== root) pen.fillRect(x(parent[node]), y(row[node]) - thickness / 2, x(node) - x(parent[node]), thickness);
    if (node >= leaves) pen.fillRect(x(node) - thickness / 2, y(topChild[node]), thickness, y(lowChild[node]) - y(topChild[node]));
  }
}

function drawLabel(leaf, tip, strips, middle) {
  pen.fillStyle = "#e6e9ed";
  pen.fillRect(tip + 3, middle - 0.5, Math.max(0, strips - tip - 14), 1);
  pen.fillStyle = "#1f2328";
  const name = names[leaf].length > 20 ? `${names[leaf].slice(0, 19)}…` : names[leaf];
  pen.fillText([dateText(day[leaf]), familyText(leaf), name].filter(Boolean).join("   "), strips + 2 * STRIP + 4, middle);
}

function drawAxis(left, deep, scale, top) {
  const rough = (deep - left || 1) / 8, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  pen.fillStyle = "#57606a";
  pen.textAlign = "center";
  for (let tick = Math.ceil(left / step); tick * step <= deep; tick++) {
    const at = MARGIN + (tick * step - left) * scale;
    pen.fillRect(at, top, 1, 4);
    pen.fillText(String(Number((tick * step).toPrecision(8))), at, top + 11);
  }
  pen.fillText("distance from the root", MARGIN + ((deep - left) * scale) / 2, top + 23);
}

function make(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function cladeFacts(inside) {
  const tally = new Map();
  for (const leaf of inside) tally.set(familyText(leaf), (tally.get(familyText(leaf)) ?? 0) + 1);
  const commonest = [...tally].sort((a, b) => b[1] - a[1]).slice(0, 6);
  const days = inside.map((leaf) => day[leaf]).filter((value) => value !== null).sort((a, b) => a - b);
  return {
    Clade: `${count(inside.length)} samples`,
    "Commonest families": commonest.map(([name, number]) => `${name || "unlabelled"} (${count(number)})`).join(", "),
    "First seen": days.length ? `${dateText(days[0])} to ${dateText(days.at(-1))}` : "",
  };
}

function select(node) {
  selected = node;
  const inside = Array.from(leafAt.subarray(first[node], first[node] + size[node]));
  const facts = node < leaves ? { Id: names[node], Family: familyText(node), "First seen": dateText(day[node]) } : cladeFacts(inside);
  facts["Distance from the root"] = String(depth[node]);
  element("details").replaceChildren(...Object.entries(facts).flatMap(([term, value]) => [make("dt", term), make("dd", value || "unknown")]));
  if (node >= leaves) {
    const ids = Object.assign(make("textarea", inside.map((leaf) => names[leaf]).join("\n")), { readOnly: true });
    element("details").append(make("dt", "Ids, to copy"), make("dd", ""));
    element("details").lastChild.append(ids);
  }
  refresh();
}

function findAll(test) {
  matches = Array.from(leafAt).filter(test);
  current = -1;
  holdsMatch.fill(0);
  for (let node of matches) for (; node >= 0 && !holdsMatch[node]; node = parent[node]) holdsMatch[node] = 1;
  element("matches").textContent = element("search").value.trim() ? `${count(matches.length)} found` : "";
  refresh();
}

function goToMatch(step) {
  if (!matches.length) return;
  current = current < 0 && step < 0 ? matches.length - 1 : (current + step + matches.length) % matches.length;
  element("matches").textContent = `${count(current + 1)} of ${count(matches.length)}`;
  const rows = Math.min(view.rows, plotHeight() / 16);
  show(row[matches[current]] - rows / 2, rows);
  select(matches[current]);
}

const searchable = names.map((name, leaf) => `${name}\n${familyText(leaf)}\n${dateText(day[leaf])}`.toLowerCase());
element("search").addEventListener("input", () => {
  const wanted = element("search").value.trim().toLowerCase();
  findAll((leaf) => wanted && searchable[leaf].includes(wanted));
});
element("search").addEventListener("keydown", (event) => event.key === "Enter" && goToMatch(event.shiftKey ? -1 : 1));
element("colour").addEventListener("change", refresh);
element("zoom-in").addEventListener("click", () => zoom(0.5));
element("zoom-out").addEventListener("click", () => zoom(2));
element("reset").addEventListener("click", () => show(0, leaves));

canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(event.deltaY * (event.deltaMode ? 0.08 : 0.003)), event.offsetY / plotHeight());
}, { passive: false });
canvas.addEventListener("keydown", (event) => {
  const move = { ArrowUp: -0.1, ArrowDown: 0.1, PageUp: -0.9, PageDown: 0.9 }[event.key];
  const factor = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
  if (move) show(view.top + move * view.rows, view.rows);
  if (factor) zoom(factor);
});
let drag = null;
canvas.addEventListener("pointerdown", (event) => {
  drag = { y: event.clientY, top: view.top, moved: false };
  canvas.setPointerCapture(event.pointerId);
});
canvas.addEventListener("pointermove", (event) => {
  if (!drag) return;
  drag.moved ||= Math.abs(event.clientY - drag.y) > 3;
  if (drag.moved) show(drag.top - ((event.clientY - drag.y) / plotHeight()) * view.rows, view.rows);
});
canvas.addEventListener("pointerup", (event) => {
  if (drag && !drag.moved && event.offsetY >= 0 && event.offsetY < plotHeight()) {
    const clade = branchUnder(event.offsetX, event.offsetY);
    select(clade >= 0 ? clade : leafAt[Math.floor(view.top + (event.offsetY / plotHeight()) * view.rows)]);
  }
  drag = null;
});

const members = families.map(() => 0);
for (const rank of family) if (rank >= 0) members[rank]++;
families.forEach((name, rank) => {
  const button = make("button", `${name} (${count(members[rank])})`);
  button.style.borderColor = familyColours[rank];
  button.addEventListener("click", () => {
    element("search").value = name;
    findAll((leaf) => family[leaf] === rank);
  });
  element("legend").appendChild(make("li", "")).append(button);
});
if (!families.length) element("legend").append(make("li", "none given"));
if (known.length) element("ramp").style.background = `linear-gradient(to right, ${dateColours})`;
element("earliest").textContent = known.length ? dateText(earliest) : "none given";
element("latest").textContent = known.length ? dateText(latest) : "";
new ResizeObserver(refresh).observe(canvas);
refresh();
