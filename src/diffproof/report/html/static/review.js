// The script of both the HTML report and the server's pages, which are readable without it.
// Keep this file ASCII: the report allows it by its hash.
"use strict";

const root = document.documentElement;

// A browser may refuse local storage, especially to a page opened from a file.
function withStorage(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

root.dataset.theme = withStorage(() => localStorage.getItem("theme")) ?? "";

function switchTheme() {
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  withStorage(() => localStorage.setItem("theme", root.dataset.theme));
}

// Pages on plain HTTP cannot use the clipboard, so the text is selected too.
async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  await navigator.clipboard?.writeText(code.textContent).then(
    () => button.toggleAttribute("data-copied", true),
    () => {},
  );
}

// The style sheet lays the graph's boxes out across or downwards, and this draws the edges.
function drawEdges() {
  const canvas = document.querySelector(".edges");
  if (!canvas) return;
  const origin = canvas.getBoundingClientRect();
  const isDownwards = getComputedStyle(canvas.parentElement).flexDirection === "column";
  const port = (station, isExit) => {
    // A vertical layout has no room to fan out, so boxes that run in parallel share a frame.
    const box = (isDownwards ? station.parentElement : station).getBoundingClientRect();
    const [x, y] = isDownwards
      ? [box.left + box.width / 2, isExit ? box.bottom : box.top]
      : [isExit ? box.right : box.left, box.top + box.height / 2];
    return [x - origin.left, y - origin.top];
  };
  canvas.replaceChildren();
  for (const station of document.querySelectorAll(".station")) {
    for (const id of station.dataset.after.split(" ").filter(Boolean)) {
      const [x1, y1] = port(document.getElementById(id), true);
      const [x2, y2] = port(station, false);
      const [x, y] = [(x1 + x2) / 2, (y1 + y2) / 2];
      const bend = isDownwards ? `${x1} ${y} ${x2} ${y}` : `${x} ${y1} ${x} ${y2}`;
      const path = document.createElementNS(canvas.namespaceURI, "path");
      path.setAttribute("d", `M${x1} ${y1}C${bend} ${x2} ${y2}`);
      path.classList.add(...station.classList);
      path.classList.remove("station");
      canvas.append(path);
    }
  }
}

function isShortcut(event) {
  const isTyping = event.target.closest("input, textarea, select");
  return !(isTyping || event.ctrlKey || event.metaKey || event.altKey);
}

function moveBy(steps) {
  const stops = [...document.querySelectorAll("[data-stop]")].filter((each) => each.checkVisibility());
  const here = stops.indexOf(document.activeElement.closest("[data-stop]"));
  stops[Math.max(0, here + steps)]?.focus();
}

function openTheTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (target?.matches("details")) target.open = true;
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-theme-switch]")) switchTheme();
  if (target.closest("[data-copy]")) copy(target.closest("[data-copy]"));
});
document.addEventListener("keydown", (event) => {
  const steps = { j: 1, k: -1 }[event.key];
  if (steps && isShortcut(event)) moveBy(steps);
});
document.addEventListener("DOMContentLoaded", () => {
  new ResizeObserver(drawEdges).observe(document.body);
  openTheTarget();
});
addEventListener("hashchange", openTheTarget);
