// Polls the jobs, and shows the one named in the address's fragment, or else the latest.

import { clock, count, duration, element, setText } from "./format.js";
import { drawPlan } from "./plan.js";

const pollEvery = 500; // milliseconds
const byId = (id) => document.getElementById(id);
const entries = new Map(); // each job's link in the list
let jobs = []; // latest first

function show() {
  const chosen = jobs.find((job) => `#${job.id}` === location.hash) ?? jobs[0];
  showList(chosen);
  const running = jobs.filter((job) => job.state === "RUNNING" || job.state === "RESTARTING").length;
  const failed = jobs.filter((job) => job.state === "FAILED").length;
  setText(byId("summary"), `${count(jobs.length, "job")} · ${running} running · ${failed} failed`);
  byId("empty").hidden = Boolean(chosen);
  byId("job").hidden = !chosen;
  if (chosen) showJob(chosen);
}

// showList updates the links in place, so that focus and clicks are not lost.
function showList(chosen) {
  for (const [id, link] of entries) {
    if (!jobs.some((job) => job.id === id)) {
      link.remove();
      entries.delete(id);
    }
  }
  const list = byId("jobs");
  jobs.forEach((job, i) => {
    if (!entries.has(job.id)) {
      const link = element("a", "", element("span", "name", job.name), element("span", "state"), element("span", "when"));
      link.href = `#${job.id}`;
      link.title = job.name;
      entries.set(job.id, link);
    }
    const link = entries.get(job.id);
    link.ariaCurrent = String(job === chosen);
    showState(link.querySelector(".state"), job);
    setText(link.querySelector(".when"), `${clock(job.started)} · ${duration(job.elapsedNanos)}`);
    if (list.children[i] !== link) list.insertBefore(link, list.children[i] ?? null);
  });
}

function showJob(job) {
  setText(byId("name"), job.name);
  showState(byId("state"), job);
  const facts = [`started ${clock(job.started)}`, duration(job.elapsedNanos)];
  if (job.attempt > 0) facts.push(count(job.attempt, "restart"));
  setText(byId("facts"), [...facts, `job ${job.id}`].join(" · "));
  const earlier = job.state === "FAILED" || job.state === "CANCELED" ? "" : "An earlier attempt failed:\n";
  byId("failure").hidden = !job.failure;
  setText(byId("failure"), job.failure ? earlier + job.failure : "");
  drawPlan(byId("plan"), job.operators ?? []);
}

function showState(badge, job) {
  badge.dataset.state = job.state;
  setText(badge, job.state);
}

async function poll() {
  try {
    const response = await fetch("jobs");
    const listed = await response.json();
    jobs = listed.reverse().sort((a, b) => Date.parse(b.started) - Date.parse(a.started));
    byId("offline").hidden = true;
  } catch {
    byId("offline").hidden = false;
  }
  setTimeout(poll, pollEvery);
  show();
}

addEventListener("hashchange", show);
poll();
