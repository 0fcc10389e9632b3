// Helpers shared by the job list and the plan. Text from a job only ever reaches
// the page through textContent, so it cannot become markup.

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// setText leaves unchanged text alone, so that a selection survives the next poll.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export function count(n, noun) {
  return `${n.toLocaleString("en-US")} ${noun}${n === 1 ? "" : "s"}`;
}

export function duration(nanos) {
  const ms = nanos / 1e6;
  if (ms < 10) return `${ms.toFixed(1)} ms`;
  if (ms < 999.5) return `${ms.toFixed(0)} ms`;
  if (ms < 59950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export function clock(time) {
  return new Date(time).toLocaleTimeString([], { hour12: false });
}
