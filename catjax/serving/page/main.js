// Keeps the page's state, and talks to the server. The state survives a reload of the tab.
import {
  articleNodes, conflictNodes, editNodes, includesPhrase, noteNodes, notesOn, rejectedNodes, sentenceNodes, tabNodes, textAt,
} from "./draw.js";

const $ = (id) => document.getElementById(id);
const LENGTHS = ["sentences", "sentence_words", "max_words"];
const STORY_FIELDS = ["summary", "required", "banned"]; // A new article empties these.
const FIELDS = [...STORY_FIELDS, "style", "token", ...LENGTHS];
const emptyArticle = () => ({
  text: "",
  names: null, // It is null while the article is being edited.
  currentName: null, // The offset of the name at which the Tab key stops.
});
const cleanState = () => ({
  articles: [emptyArticle()], // Several make one story.
  shown: 0,
  conflicts: [], // Lists of passages whose figures differ.
  written: null, // The server's latest output line, once there is one.
  sentences: null, // The verdicts. It is null while the summary is being edited.
  chosen: null,
  notes: [], // The requirements that the summary missed when it was last checked.
  checkedFor: null, // What those requirements were.
  edits: [], // The editor's own summaries that were replaced, latest first.
});
let state = cleanState();
let previous = null; // The state and the fields of the article before this one.
let running = null; // Aborts the request that is under way.
let replacesArticle = false; // Whether the latest edit left nothing of the article.

const shown = () => state.articles[state.shown];
const texts = () => state.articles.map(({ text }) => text);
const hasText = () => texts().some((text) => text.trim());
const valuesOf = (ids) => Object.fromEntries(ids.map((id) => [id, $(id).value]));

function load(saved) {
  state = { ...cleanState(), ...saved.state };
  for (const [id, value] of Object.entries(saved.fields)) $(id).value = value;
}

function save() {
  try {
    const saved = { state, fields: valuesOf(FIELDS), whole: $("whole").checked, previous };
    sessionStorage.setItem("catjax-editor", JSON.stringify(saved));
  } catch {
    showStatus("This browser will not keep the text through a reload.");
  }
}

function restore() {
  try {
    const saved = JSON.parse(sessionStorage.getItem("catjax-editor"));
    load(saved);
    $("whole").checked = saved.whole;
    previous = saved.previous;
  } catch { /* Nothing is saved yet. */ }
}

// A comma between digits is part of a number.
const phrases = (id) => $(id).value.split(/(?<!\d),|,(?!\d)/).map((each) => each.trim()).filter(Boolean);
const isSame = (a, b) => a.toLowerCase() === b.toLowerCase();
const roleOf = (name) => ["banned", "required"].find((id) => phrases(id).some((each) => isSame(each, name))) ?? "";
const requirements = () => Object.fromEntries([
  ...["required", "banned"].map((id) => [id, phrases(id)]),
  ...LENGTHS.map((id) => [id, $(id).value ? Number($(id).value) : null]),
]);

// A screen reader announces a live region whenever it is filled, so this fills it only with news.
function update(region, nodes) {
  if (nodes.map((node) => node.textContent ?? node).join("") !== region.textContent) region.replaceChildren(...nodes);
}

function drawArticle() {
  const { text, names, currentName } = shown(), isReading = names !== null, isStory = state.articles.length > 1;
  const evidence = state.sentences?.[state.chosen]?.evidence.filter(({ article }) => article === state.shown) ?? [];
  if ($("article").value !== text) $("article").value = text;
  $("article-title").textContent = isStory ? `Article ${state.shown + 1}` : "Article";
  $("article").hidden = isReading;
  $("reading").hidden = $("hint").hidden = !isReading;
  $("reading").tabIndex = names?.length ? -1 : 0; // Without names, it can still be scrolled.
  $("switch").textContent = isReading ? "Edit article" : "Pick names";
  $("new").textContent = isStory ? "New story" : "New article";
  $("new").hidden = $("add").hidden = !hasText() && !isStory;
  $("remove").hidden = !isStory;
  $("undo").hidden = !previous;
  $("undo").textContent = previous?.state.articles.length > 1 ? "Previous story" : "Previous article";
  $("tabs").replaceChildren(...tabNodes(state.articles.length, state.shown));
  $("reading").replaceChildren(...(isReading ? articleNodes(text, names, evidence, roleOf, currentName) : []));
  for (const button of $("verdicts").querySelectorAll("button"))
    button.ariaPressed = Number(button.dataset.number) === state.chosen;
  save();
}

function drawWarnings() {
  const conflicts = phrases("required").filter((each) => phrases("banned").some((ban) => includesPhrase(each, ban)));
  update($("conflict"), conflicts.map((each) => `${each} is both required and banned. The ban wins, so remove it from one list. `));
  const { written, checkedFor } = state;
  const isOutdated = checkedFor && checkedFor !== JSON.stringify(requirements());
  const endsAsWritten = written?.sentences.length && $("summary").value.trim().endsWith(written.sentences.at(-1).text);
  update($("notes"), noteNodes([
    ...(isOutdated ? ["The requirements have changed. Summarize or check again."] : []),
    ...state.notes,
    ...(conflictNodes(state.conflicts, texts()).length ? ["The articles disagree on figures, which are listed below."] : []),
    ...(written?.truncated && endsAsWritten ? ["It was truncated at the length limit."] : []),
    ...(written?.article_truncated ? ["The model read only the start of the article."] : []),
  ]));
}

function drawDetails(id, title, nodes) {
  $(id).hidden = !nodes.length;
  $(id).firstElementChild.textContent = `${title} (${nodes.length})`;
  $(id).lastElementChild.replaceChildren(...nodes);
}

const tally = ({ sentences }) => sentences
  ? `${sentences.filter((each) => each.supported).length} of ${sentences.length} sentences are supported.`
  : "Not checked since the last edit.";

function draw() {
  const isChecked = state.sentences !== null, { written } = state;
  const origins = ["quoted", "replaced"].flatMap((origin) =>
    (written?.[origin] ?? []).map((number) => [written.sentences[number]?.text, origin]));
  $("result").hidden = !written;
  $("summary").hidden = isChecked;
  $("verdicts").hidden = $("edit").hidden = !isChecked;
  $("tally").textContent = tally(state);
  $("verdicts").replaceChildren(...sentenceNodes(state.sentences ?? [], origins, texts()));
  drawDetails("figures", "The articles give different figures", conflictNodes(state.conflicts, texts()));
  drawDetails("rejected", "Sentences that failed the check", rejectedNodes(written?.rejected ?? []));
  drawDetails("edits", "Your earlier edits", editNodes(state.edits));
  drawWarnings();
  drawArticle();
}

// Brings the chosen sentence and its evidence into view. The page moves only as far as it must.
function showEvidence() {
  state.shown = state.sentences?.[state.chosen]?.evidence[0]?.article ?? state.shown;
  drawArticle();
  const mark = $("reading").querySelector("mark");
  if (mark) $("reading").scrollTop = mark.offsetTop - $("reading").clientHeight / 3;
  const button = $("verdicts").children[state.chosen]?.firstChild;
  button?.parentNode.scrollIntoView({ block: "nearest" });
  button?.focus({ preventScroll: true });
}

// Stops any request, since its answer would be about the text as it was, and drops the verdicts.
function withdrawVerdicts() {
  running?.abort();
  running = null;
  showWork(false, "");
  state.sentences = null;
}

// Puts a summary in place of the current one, which is kept if the editor has changed it.
function replaceSummary(text) {
  const own = $("summary").value, isEdited = own.trim() && own !== state.written?.summary;
  state.edits = [...new Set([...(isEdited ? [own] : []), ...state.edits])].filter((each) => each !== text);
  $("summary").value = text;
}

// Puts the articles aside with all that belongs to them, and opens `next` or else an empty one.
function changeArticle(next = { fields: Object.fromEntries(STORY_FIELDS.map((id) => [id, ""])) }) {
  const current = { state: { ...state }, fields: valuesOf(STORY_FIELDS) };
  if (hasText()) previous = current;
  else if (next === previous) previous = null;
  withdrawVerdicts();
  $("error").textContent = "";
  load(next);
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

// The tally is on the screen already, so as a status it is only for screen readers.
function showStatus(status) {
  $("status").textContent = status;
  $("status").classList.toggle("unseen", status === tally(state));
}

function showWork(isWorking, status) {
  document.body.classList.toggle("working", isWorking);
  if (!isWorking && document.activeElement === $("stop")) $("summarize").focus();
  $("stop").hidden = !isWorking;
  showStatus(status);
}

// Runs one task at a time. It gets a function that posts a body to a route.
async function work(what, task) {
  running?.abort();
  const own = running = new AbortController();
  $("error").textContent = "";
  showWork(true, `${what}…`);
  try {
    showWork(false, await task((route, body) => post(route, body, own.signal)));
  } catch (error) {
    if (running !== own) return;
    showWork(false, own.signal.aborted ? "Stopped." : "");
    if (own.signal.aborted) return;
    $("error").textContent = error.message;
    $("error").scrollIntoView({ block: "nearest" });
  }
}

async function findNames(ask, articles = [shown()]) {
  for (const each of articles.filter(({ names }) => names === null)) {
    const number = state.articles.indexOf(each) + 1;
    if (!each.text.trim()) throw new Error(hasText() ? `Article ${number} is empty. Paste it, or remove it.` : "Paste an article first.");
    const { names, article } = await ask("names", { article: each.text }), wasFocused = document.activeElement === $("article");
    Object.assign(each, { names, text: article ?? each.text }); // If it was HTML, `article` is its text.
    if (each !== shown()) continue;
    drawArticle();
    if (wasFocused) $("switch").focus();
  }
  return "";
}

// Asks for a line with verdicts, and shows them with the evidence for the first flagged sentence.
function fetchVerdicts(what, route, options, accept) {
  const asked = requirements();
  work(what, async (ask) => {
    await findNames(ask, state.articles);
    const source = state.articles.length > 1 ? { articles: texts() } : { article: shown().text };
    const line = await ask(route, { ...source, ...asked, ...options });
    if (source.article)
      for (const each of line.sentences) each.evidence = each.evidence.map(([start, end]) => ({ article: 0, start, end }));
    accept(line);
    Object.assign(state, { sentences: line.sentences, notes: notesOn(line), checkedFor: JSON.stringify(asked) });
    state.chosen = Math.max(0, line.sentences.findIndex((each) => !each.supported));
    draw();
    showEvidence();
    if ($("notes").hasChildNodes()) $("notes").scrollIntoView({ block: "nearest" });
    return tally(state);
  });
}

$("requirements").addEventListener("submit", (event) => {
  event.preventDefault();
  const options = { check: true, whole: $("whole").checked, style: $("style").value || null };
  fetchVerdicts("Writing and checking", "summarize", options, (line) => {
    replaceSummary(line.summary);
    state.written = line;
    state.conflicts = line.conflicts.map(({ passages }) => passages.map((each) => ({ ...each, text: textAt(texts(), each) })));
  });
});

$("check").addEventListener("click", () => fetchVerdicts("Checking", "check", { summary: $("summary").value }, (line) => {
  $("summary").value = line.summary;
}));

$("switch").addEventListener("click", () => {
  if (shown().names === null) return work("Finding names", findNames);
  running?.abort();
  shown().names = null;
  drawArticle();
  $("article").focus();
});

for (const id of ["new", "undo"])
  $(id).addEventListener("click", () => {
    changeArticle(id === "undo" ? previous : undefined);
    draw();
    $(shown().names ? "switch" : "article").focus();
  });

$("tabs").addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  state.shown = Number(target.value);
  drawArticle();
  $("tabs").children[state.shown].focus();
});
$("add").addEventListener("click", () => {
  state.shown = state.articles.push(emptyArticle()) - 1;
  withdrawVerdicts();
  draw();
  $("article").focus();
});
$("remove").addEventListener("click", () => {
  if (shown().text.trim()) previous = structuredClone({ state, fields: valuesOf(STORY_FIELDS) });
  state.articles.splice(state.shown, 1);
  state.shown = Math.max(0, state.shown - 1);
  withdrawVerdicts();
  draw();
  $("add").focus();
});

$("article").addEventListener("beforeinput", ({ target: { value, selectionStart, selectionEnd }, inputType }) => {
  replacesArticle = !inputType.startsWith("history") && !(value.slice(0, selectionStart) + value.slice(selectionEnd)).trim();
  if (replacesArticle && value.trim() && state.articles.length === 1) changeArticle();
});
$("article").addEventListener("input", (event) => {
  shown().text = $("article").value;
  withdrawVerdicts();
  draw();
  if (replacesArticle && event.inputType === "insertFromPaste") work("Finding names", findNames);
});

// While the names are shown, the article has no field to paste into. So the page takes the paste.
document.addEventListener("paste", (event) => {
  const text = event.clipboardData.getData("text/plain");
  if (document.activeElement.matches("input, textarea") || !text.trim()) return;
  event.preventDefault();
  if (shown().text.trim()) changeArticle();
  shown().text = text.replace(/\r\n?/g, "\n"); // As the article's field would have it.
  draw();
  $("switch").focus();
  work("Finding names", findNames);
});

function focusName(button) {
  shown().currentName = Number(button.dataset.start);
  drawArticle();
  $("reading").querySelector('[tabindex="0"]').focus();
}

// A name goes from nothing to required, to banned, and back to nothing.
function cycle(button) {
  const { name } = button.dataset, next = { "": "required", required: "banned" }[roleOf(name)];
  for (const id of ["required", "banned"])
    $(id).value = [...phrases(id).filter((each) => !isSame(each, name)), ...(id === next ? [name] : [])].join(", ");
  drawWarnings();
  focusName(button);
}
$("reading").addEventListener("click", ({ target }) => target.closest(".name") && cycle(target.closest(".name")));
$("reading").addEventListener("keydown", (event) => {
  const names = [...$("reading").querySelectorAll(".name")], at = names.indexOf(event.target);
  const to = { ArrowLeft: at - 1, ArrowUp: at - 1, ArrowRight: at + 1, ArrowDown: at + 1, Home: 0, End: names.length - 1 }[event.key];
  if (at < 0 || event.altKey || event.ctrlKey || event.metaKey) return;
  if (["Enter", " "].includes(event.key)) cycle(names[at]);
  else if (names[to]) focusName(names[to]);
  else return;
  event.preventDefault();
});

$("verdicts").addEventListener("click", async (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  state.chosen = Number(button.dataset.number);
  if (state.articles.some(({ names }) => names === null)) await work("Finding names", (ask) => findNames(ask, state.articles));
  showEvidence();
});

function edit() {
  withdrawVerdicts();
  draw();
  $("summary").focus();
}
$("edit").addEventListener("click", edit);
$("summary").addEventListener("input", () => {
  withdrawVerdicts();
  drawWarnings();
  save();
});
$("edits").addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  replaceSummary(state.edits[target.value]);
  state.notes = [];
  edit();
});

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
  showStatus(isCopied ? "Copied." : "The browser would not copy it.");
});

$("stop").addEventListener("click", () => running.abort());
$("requirements").addEventListener("input", () => { drawWarnings(); drawArticle(); });

restore();
draw();
fetch("health").then((answer) => answer.json()).then(({ model, checker }) => {
  $("model").textContent = `Model: ${model}`;
  $("checker").textContent = `the checker ${checker}`;
}, () => {});
