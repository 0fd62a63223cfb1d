// Opening runs from the tables and the address, the list of all runs, and the arrow keys.

const RUNS_AT_ONCE = 50;
const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const byId = (id) => document.getElementById(id);
const address = (run) => `#run=${encodeURIComponent(run.id).replace(/%2F|%3A/g, decodeURIComponent)}`;

// A table is one stop for Tab, since it may have hundreds of cells.
function useArrows(table) {
  let stop = table.querySelector("a");
  for (const link of table.querySelectorAll("a")) link.tabIndex = link === stop ? 0 : -1;
  table.addEventListener("focusin", ({ target }) => {
    stop.tabIndex = -1;
    stop = target;
    stop.tabIndex = 0;
  });
  table.addEventListener("keydown", (key) => {
    if (!MOVES[key.key] || key.altKey || key.metaKey) return;
    const [down, across] = MOVES[key.key];
    let cell = key.target.closest("td, th");
    do cell = table.rows[cell.parentNode.rowIndex + down]?.cells[cell.cellIndex + across];
    while (cell && !cell.querySelector("a"));
    if (cell) key.preventDefault();
    cell?.querySelector("a").focus();
  });
}

function listRuns(index) {
  let limit = RUNS_AT_ONCE;
  function draw() {
    const words = byId("search").value.toLowerCase().split(/\s+/);
    const verdict = byId("verdict").value;
    const found = index.runs.filter((run) =>
      (!verdict || run.tally === verdict) && words.every((word) => run.id.toLowerCase().includes(word)));
    byId("list").replaceChildren(...found.slice(0, limit).map((run) => tag("tr", {},
      tag("th", { scope: "row" }, tag("a", { href: address(run) }, run.id)),
      tag("td", {}, verdictBadge(run, index)),
      tag("td", { class: "long" }, run.broke?.name))));
    byId("found").textContent = `${found.length.toLocaleString("en")} of ${index.runs.length.toLocaleString("en")}`;
    byId("more").hidden = found.length <= limit;
  }
  function restart() {
    limit = RUNS_AT_ONCE;
    draw();
  }
  byId("search").addEventListener("input", restart);
  byId("verdict").addEventListener("change", restart);
  byId("more").addEventListener("click", () => {
    const next = limit;
    limit += 4 * RUNS_AT_ONCE;
    draw();
    byId("list").rows[next].querySelector("a").focus();
  });
  for (const link of document.querySelectorAll("[data-verdict]")) {
    link.addEventListener("click", () => {
      byId("verdict").value = link.dataset.verdict;
      restart();
    });
  }
  draw();
}

// The address names the open run, so a link to it can be shared and Back closes it.
function openRuns(index) {
  const dialog = byId("run");
  const runs = new Map(index.runs.map((run) => [run.id, run]));
  const cellOf = (run) => run.id.slice(0, run.id.lastIndexOf("/"));
  let latest;

  async function follow() {
    const run = (latest = runs.get(new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("run")));
    if (!run) return dialog.close();
    const inCell = clicked?.dataset.runs?.split(" ").map((number) => index.runs[number]) ?? [];
    const others = inCell.includes(run) ? inCell : index.runs.filter((other) => cellOf(other) === cellOf(run));
    const oneCase = others.every((other) => cellOf(other) === cellOf(run));
    const label = (other) => (oneCase ? `repetition ${other.id.split("/")[3]}` : other.id);
    const file = await recordFile(run.file);
    if (run !== latest) return;
    byId("title").textContent = run.id;
    byId("others").replaceChildren(...others.map((other) =>
      new Option(`${label(other)}: ${other.verdict}`, address(other), false, other === run)));
    byId("others").hidden = others.length < 2;
    if (!dialog.open) dialog.showModal();
    byId("body").replaceChildren(runView(run, file, index, byId("body").clientWidth - 32));
    dialog.scrollTop = 0;
  }

  dialog.addEventListener("close", () => {
    if (dialog.open) return;
    if (location.hash.startsWith("#run=")) history.replaceState(null, "", location.pathname + location.search);
    clicked?.focus();
  });
  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  byId("close").addEventListener("click", () => dialog.close());
  byId("others").addEventListener("change", ({ target }) => location.replace(target.value));
  addEventListener("hashchange", follow);
  follow();
}

let clicked;
addEventListener("click", ({ target }) => (clicked = target.closest("a[href^='#run=']") ?? clicked));
document.querySelectorAll("figure table").forEach(useArrows);
unpack(byId("index")).then(JSON.parse).then((index) => {
  listRuns(index);
  openRuns(index);
});
