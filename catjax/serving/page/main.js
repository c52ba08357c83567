// Keeps the page's state, and talks to the server. The state survives a reload of the tab.
import { articleNodes, noteNodes, notesOn, sentenceNodes } from "./draw.js";

const $ = (id) => document.getElementById(id);
const LENGTHS = ["sentences", "sentence_words", "max_words"];
const FIELDS = ["article", "summary", "required", "banned", "style", "token", ...LENGTHS];
// `names` is null while the article is being edited, and `sentences` while the summary is.
const state = { names: null, sentences: null, quoted: [], notes: [], chosen: null, hasResult: false };
let running = null; // Aborts the request that is under way.
let keptByEdit = 0; // How much of the article the latest edit left as it was.

function save() {
  const fields = Object.fromEntries(FIELDS.map((id) => [id, $(id).value]));
  try {
    sessionStorage.setItem("catjax", JSON.stringify({ state, fields, whole: $("whole").checked }));
  } catch {
    $("status").textContent = "This browser will not keep the text through a reload.";
  }
}

function restore() {
  try {
    const saved = JSON.parse(sessionStorage.getItem("catjax"));
    Object.assign(state, saved.state);
    for (const id of FIELDS) $(id).value = saved.fields[id];
    $("whole").checked = saved.whole;
  } catch { /* Nothing is saved yet. */ }
}

const phrases = (id) => $(id).value.split(",").map((each) => each.trim()).filter(Boolean);
const isSame = (a, b) => a.toLowerCase() === b.toLowerCase();
const roleOf = (name) => ["required", "banned"].find((id) => phrases(id).some((each) => isSame(each, name))) ?? "";

function drawArticle() {
  const isReading = state.names !== null, evidence = state.sentences?.[state.chosen]?.evidence ?? [];
  $("article").hidden = isReading;
  $("reading").hidden = $("hint").hidden = !isReading;
  $("switch").textContent = isReading ? "Edit article" : "Pick names";
  $("reading").replaceChildren(...(isReading ? articleNodes($("article").value, state.names, evidence, roleOf) : []));
  for (const button of $("verdicts").querySelectorAll("button"))
    button.ariaPressed = Number(button.dataset.number) === state.chosen;
  save();
}

function draw() {
  const isChecked = state.sentences !== null;
  $("result").hidden = !state.hasResult;
  $("summary").hidden = $("check").hidden = isChecked;
  $("verdicts").hidden = $("edit").hidden = !isChecked;
  $("verdicts").replaceChildren(...sentenceNodes(state.sentences ?? [], state.quoted));
  $("notes").replaceChildren(...noteNodes(state.notes));
  drawArticle();
}

async function post(route, body, signal) {
  const headers = { "Content-Type": "application/json" };
  if ($("token").value.trim()) headers.Authorization = `Bearer ${$("token").value.trim()}`;
  const response = await fetch(route, { method: "POST", headers, body: JSON.stringify(body), signal })
    .catch(() => { throw new Error("The server did not answer. Your text is kept, so try again."); });
  if (response.ok) return response.json();
  if (response.status === 401) {
    $("token-field").hidden = false;
    $("token").focus();
    throw new Error("This server needs its token.");
  }
  if (response.status === 413) throw new Error("The article is too long for the server.");
  const answer = await response.json().catch(() => ({}));
  throw new Error(`The server refused: ${answer.error ?? response.statusText}.`);
}

// Runs one task at a time. It gets a function that posts the article with further options.
async function work(what, task) {
  running?.abort();
  const own = running = new AbortController(), article = $("article").value;
  const show = (isWorking, status) => {
    document.body.classList.toggle("working", isWorking);
    if (!isWorking && document.activeElement === $("stop")) $("summarize").focus();
    $("stop").hidden = !isWorking;
    $("status").textContent = status;
  };
  $("error").textContent = "";
  show(true, `${what}…`);
  try {
    if (!article.trim()) throw new Error("Paste an article first.");
    show(false, await task((route, options) => post(route, { article, ...options }, own.signal)));
  } catch (error) {
    if (running !== own) return;
    show(false, own.signal.aborted ? "Stopped." : "");
    if (!own.signal.aborted) $("error").textContent = error.message;
  }
}

async function findNames(ask) {
  state.names ??= (await ask("names")).names;
  drawArticle();
  return "";
}

// Shows the verdicts of an answer, and the evidence for the first flagged sentence.
function showVerdicts(line, notes) {
  const flagged = line.sentences.filter((each) => !each.supported);
  Object.assign(state, { sentences: line.sentences, quoted: line.quoted ?? [], notes, hasResult: true });
  state.chosen = Math.max(0, line.sentences.indexOf(flagged[0]));
  $("summary").value = line.summary;
  draw();
  $("reading").querySelector("mark")?.scrollIntoView({ block: "nearest" });
  $("verdicts").querySelector('[aria-pressed="true"]')?.focus();
  return `${line.sentences.length - flagged.length} of ${line.sentences.length} sentences are supported.`;
}

$("requirements").addEventListener("submit", (event) => {
  event.preventDefault();
  const options = { check: true, whole: $("whole").checked, style: $("style").value || null };
  for (const id of ["required", "banned"]) options[id] = phrases(id);
  for (const id of LENGTHS) options[id] = $(id).value ? Number($(id).value) : null;
  work("Writing and checking", async (ask) => {
    await findNames(ask);
    const line = await ask("summarize", options);
    return showVerdicts(line, notesOn(line));
  });
});

$("check").addEventListener("click", () => work("Checking", async (ask) => {
  await findNames(ask);
  return showVerdicts(await ask("check", { summary: $("summary").value }), []);
}));

$("switch").addEventListener("click", () => {
  if (state.names === null) return work("Finding names", findNames);
  running?.abort();
  state.names = null;
  drawArticle();
  $("article").focus();
});

$("article").addEventListener("input", (event) => {
  running?.abort(); // Its answer would be about the text as it was.
  Object.assign(state, { sentences: null, notes: [] });
  draw();
  const isWholeArticle = event.inputType === "insertFromPaste" && keptByEdit === 0;
  if (isWholeArticle) work("Finding names", findNames).then(() => state.names && $("switch").focus());
});
$("article").addEventListener("beforeinput", ({ target }) => {
  keptByEdit = target.value.length - (target.selectionEnd - target.selectionStart);
});

// A name goes from nothing to required, to banned, and back to nothing.
function cycle(button) {
  const { name, start } = button.dataset, next = { "": "required", required: "banned" }[roleOf(name)];
  for (const id of ["required", "banned"])
    $(id).value = [...phrases(id).filter((each) => !isSame(each, name)), ...(id === next ? [name] : [])].join(", ");
  drawArticle();
  $("reading").querySelector(`[data-start="${start}"]`).focus();
}
for (const type of ["click", "keydown"])
  $("reading").addEventListener(type, (event) => {
    const button = event.target.closest(".name");
    if (!button || (type === "keydown" && !["Enter", " "].includes(event.key))) return;
    event.preventDefault();
    cycle(button);
  });

$("verdicts").addEventListener("click", async (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  state.chosen = Number(button.dataset.number);
  if (state.names === null) await work("Finding names", findNames);
  drawArticle();
  $("reading").querySelector("mark")?.scrollIntoView({ block: "nearest" });
});

$("edit").addEventListener("click", () => {
  Object.assign(state, { sentences: null, notes: [] });
  draw();
  $("summary").focus();
});
$("summary").addEventListener("input", () => { running?.abort(); save(); });

// Over plain HTTP to another machine, a page has no clipboard but through the older command.
function copyByCommand(text) {
  const copy = (event) => { event.clipboardData.setData("text/plain", text); event.preventDefault(); };
  document.addEventListener("copy", copy);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", copy);
  return isCopied;
}

$("copy").addEventListener("click", async () => {
  const text = $("summary").value;
  const isCopied = await navigator.clipboard?.writeText(text).then(() => true, () => false) || copyByCommand(text);
  $("status").textContent = isCopied ? "Copied." : "The browser would not copy it.";
});

$("stop").addEventListener("click", () => running.abort());
$("requirements").addEventListener("input", drawArticle);

restore();
draw();
fetch("health").then((answer) => answer.json()).then(({ model }) => { $("model").textContent = model; }, () => {});
