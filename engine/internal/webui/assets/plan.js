// Draws a job's operators as boxes, with the sources at the top, and ranks the slowest.

import { count, duration, element, setText } from "./format.js";
import { box, layOut } from "./layout.js";

const mostRanked = 5;

let drawn = ""; // the shape of the plan on the page; while it holds, only the figures change
let boxes = new Map(); // by operator

export function drawPlan(container, ranking, operators) {
  const shape = JSON.stringify(operators.map((op) => [op.id, op.name, op.detail, op.inputs]));
  if (shape !== drawn) {
    drawn = shape;
    build(container, operators);
  }
  const total = operators.reduce((sum, op) => sum + op.timeNanos, 0);
  const percent = (op) => (total ? (100 * op.timeNanos) / total : 0);
  const slowest = operators.filter((op) => percent(op) >= 0.5).sort((a, b) => b.timeNanos - a.timeNanos).slice(0, mostRanked);
  for (const op of operators) {
    const node = boxes.get(op.id);
    setText(node.querySelector(".rank"), slowest.includes(op) ? `#${slowest.indexOf(op) + 1}` : "");
    setText(node.querySelector(".rows"), op.calls && !op.rows ? `0 rows, ${count(op.calls, "call")}` : count(op.rows, "row"));
    setText(node.querySelector(".time"), duration(op.timeNanos));
    node.querySelector(".share").style.width = `${percent(op)}%`;
  }
  rank(ranking, slowest, percent);
}

// rank updates the list in place, so that a click is not lost. A click leads to the operator's box.
function rank(list, slowest, percent) {
  while (list.children.length > slowest.length) list.lastChild.remove();
  slowest.forEach((op, i) => {
    if (!list.children[i]) {
      list.append(element("li", "", element("button", "", ...["rank", "name", "detail", "", ""].map((name) => element("span", name)))));
    }
    const button = list.children[i].firstChild;
    const texts = [`#${i + 1}`, op.name, op.detail, duration(op.timeNanos), `${percent(op).toFixed(0)}%`];
    texts.forEach((text, k) => setText(button.children[k], text));
    button.style.setProperty("--share", `${percent(op)}%`);
    button.onclick = () => {
      boxes.get(op.id).scrollIntoView({ block: "center", inline: "center" });
      boxes.get(op.id).focus();
    };
  });
}

function build(container, operators) {
  const layout = layOut(operators);
  const arrows = svg("svg", { width: layout.width, height: layout.height });
  const paths = layout.edges.map((edge) => svg("path", { d: curve(edge.points) }));
  arrows.append(...paths);
  boxes = new Map(operators.map((op) => {
    const node = element("div", "operator",
      element("span", "rank"),
      element("div", "name", op.name),
      element("div", "detail", op.detail),
      element("div", "figures", element("span", "rows"), element("span", "time")),
      element("div", "share"));
    const place = layout.places.get(op.id);
    const mark = (on) => layout.edges.forEach((edge, i) => paths[i].classList.toggle("near", on && (edge.from === op.id || edge.to === op.id)));
    Object.assign(node, { title: `${op.name} ${op.detail}`, tabIndex: -1, onmouseenter: () => mark(true), onmouseleave: () => mark(false) });
    Object.assign(node.style, { left: `${place.x}px`, top: `${place.y}px`, width: `${box.width}px`, height: `${box.height}px` });
    return [op.id, node];
  }));
  container.replaceChildren(arrows, ...boxes.values());
}

// curve goes through the points, downwards at each, and ends in an arrowhead.
function curve(points) {
  const steps = points.slice(1).map((to, i) => {
    const from = points[i];
    const bend = (to.y - from.y) / 2;
    return `C${from.x} ${from.y + bend} ${to.x} ${to.y - bend} ${to.x} ${to.y}`;
  });
  return `M${points[0].x} ${points[0].y} ${steps.join(" ")} m-4 -6 l4 6 l4 -6`;
}

function svg(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}
