// Draws a job's operators as boxes, with the sources at the top.

import { count, duration, element, setText } from "./format.js";

const box = { width: 250, height: 74 };
const gap = { x: 40, y: 34 };

let drawn = ""; // the shape of the plan on the page; while it holds, only the figures change

export function drawPlan(container, operators) {
  const shape = JSON.stringify(operators.map((op) => [op.id, op.name, op.detail, op.inputs]));
  if (shape !== drawn) {
    drawn = shape;
    build(container, operators);
  }
  const total = operators.reduce((sum, op) => sum + op.timeNanos, 0);
  container.querySelectorAll(".operator").forEach((node, i) => {
    const op = operators[i];
    setText(node.querySelector(".rows"), count(op.rows, "row"));
    setText(node.querySelector(".time"), duration(op.timeNanos));
    node.querySelector(".share").style.width = `${total ? (100 * op.timeNanos) / total : 0}%`;
  });
}

// layOut puts each operator one row above its highest reader, and as near to
// that reader's column as there is room.
function layOut(operators) {
  const places = new Map();
  const taken = new Set();
  for (const op of operators.toReversed()) {
    const readers = operators.filter((reader) => reader.inputs?.includes(op.id) && places.has(reader.id));
    const level = Math.max(-1, ...readers.map((reader) => places.get(reader.id).level)) + 1;
    const wishes = readers.map((reader) => places.get(reader.id).column + reader.inputs.indexOf(op.id));
    let column = wishes.length ? Math.min(...wishes) : 0;
    while (taken.has(`${level} ${column}`)) column++;
    taken.add(`${level} ${column}`);
    places.set(op.id, { level, column });
  }
  const top = Math.max(0, ...[...places.values()].map((place) => place.level));
  for (const place of places.values()) {
    place.x = place.column * (box.width + gap.x);
    place.y = (top - place.level) * (box.height + gap.y);
  }
  return places;
}

function build(container, operators) {
  const places = layOut(operators);
  const edges = svg("svg", {
    width: Math.max(0, ...[...places.values()].map((place) => place.x + box.width + gap.x)),
    height: Math.max(0, ...[...places.values()].map((place) => place.y + box.height)),
  });
  const boxes = operators.map((op) => {
    const place = places.get(op.id);
    const inputs = (op.inputs ?? []).filter((id) => places.has(id));
    inputs.forEach((id, i) => edges.append(edge(places.get(id), place, (i + 1) / (inputs.length + 1))));
    const node = element("div", "operator",
      element("div", "name", op.name),
      element("div", "detail", op.detail),
      element("div", "figures", element("span", "rows"), element("span", "time")),
      element("div", "share"));
    node.title = `${op.name} ${op.detail}`;
    Object.assign(node.style, { left: `${place.x}px`, top: `${place.y}px`, width: `${box.width}px`, height: `${box.height}px` });
    return node;
  });
  container.replaceChildren(edges, ...boxes);
}

// edge runs from the foot of one box to a point along the top of another. One
// that skips rows goes down the lane beside the boxes, so that none hides it.
function edge(from, to, along) {
  const start = { x: from.x + box.width / 2, y: from.y + box.height };
  const end = { x: to.x + box.width * along, y: to.y - 1 };
  let path = `M${start.x} ${start.y}`;
  // Lanes and crossings are staggered, so that edges do not run into one line.
  if (from.level - to.level > 1) {
    path += ` v5 H${from.x + box.width + 8 + 6 * (from.level % 5)}`;
  }
  path += ` V${to.y - gap.y + 6 + along * (gap.y - 12)} H${end.x} V${end.y} m-4 -6 l4 6 l4 -6`;
  return svg("path", { d: path });
}

function svg(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}
