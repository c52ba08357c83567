// Lets the reader sort, search and step through the report's examples. The state is kept in the
// address, after the "#".
"use strict";
{% include "marks.js" %}


const byId = (id) => document.getElementById(id);
const [choice, sort, by, search] = ["choice", "sort", "by", "search"].map(byId);
const examples = JSON.parse(byId("data").textContent);
const keys = new Set();
examples.forEach((example, i) => {
  // Files that are matched by position may repeat an id.
  example.key = keys.has(example.id) ? `${example.id}~${i}` : example.id;
  keys.add(example.key);
  for (const each of [example, ...example.summaries]) each.words = new Words(each);
});
// The examples that match the search, in the order chosen, and the search as a pattern.
let listed = [];
let pattern = null;
// The layer that marks the chosen sentence's evidence in the article.
let evidence = [];

const counted = (number, one, many) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

function showArticle({ words }, origin = []) {
  words.show(byId("article"), [evidence, origin, matches(words.text, pattern)]);
  const box = byId("source");
  const first = byId("article").querySelector(origin.length ? ".origin" : evidence.length ? ".evidence" : "mark");
  box.scrollTop = first ? first.offsetTop - box.clientHeight / 3 : 0;
}

// Scrolls an element out from under the evidence and the article, which may cover the screen's foot.
function keepInSight(target) {
  const panes = [...document.querySelectorAll(".finding:not(:empty), .source:has(.origin)")];
  const covering = panes.filter((pane) => getComputedStyle(pane).bottom !== "auto" && !pane.contains(target));
  target.style.scrollMargin = `0.5rem 0 ${covering.reduce((sum, pane) => sum + pane.offsetHeight, 16)}px`;
  target.scrollIntoView({ block: "nearest" });
}

const WORDS = {{ words | tojson }};
const verdictOf = ({ supported, support }) => `${supported ? WORDS.passed : WORDS.failed}: ${WORDS.score} ${support.toFixed(2)}`;

// A sentence's verdict, its reasons and the text of its evidence, as elements.
function explained(example, sentence) {
  const reasons = sentence.reasons.map((reason) => element("li", "", reason));
  const quotes = sentence.evidence.map((span) => {
    const line = example.words.text.slice(0, span[0]).split("\n").length - 1;
    return Object.assign(element("blockquote", "", example.words.text.slice(...span)), { dir: example.directions[line] });
  });
  return [
    element("p", sentence.supported ? "" : "notice", element("b", "", verdictOf(sentence))),
    ...(reasons.length ? [element("ul", "", ...reasons)] : []),
    ...(quotes.length ? quotes : [element("p", "empty", "No sentence of the article is like it.")]),
  ];
}

// The mark of a sentence. A click on it, or on the button at its start, explains it in `finding`.
function sentenceMark(example, sentence, finding) {
  const button = Object.assign(element("button", "verdict"), { ariaLabel: verdictOf(sentence), ariaExpanded: false });
  function onclick(event) {
    const closes = event.target === button && button.ariaExpanded === "true";
    for (const each of document.querySelectorAll(".finding")) each.replaceChildren();
    for (const each of document.querySelectorAll("button.verdict")) each.ariaExpanded = each === button && !closes;
    // It may be too long for its box, and then a keyboard must be able to scroll it.
    if (!closes) finding.append(Object.assign(element("div", "", ...explained(example, sentence)), { tabIndex: 0 }));
    evidence = closes ? [] : sentence.evidence.map((span) => spanMark(span, "evidence"));
    showArticle(example, event.target.closest(".copied")?.origin);
    keepInSight(event.target);
  }
  const { start, end, wrap } = spanMark(sentence.span, sentence.supported ? "sentence" : "sentence flagged", { onclick });
  function withButton(content) {
    const span = wrap(element("span", "words", content));
    if (!button.parentNode) span.prepend(button);
    return span;
  }
  return { start, end, wrap: withButton };
}

function summaryText(example, { words, sentences, spans, keywordsAt, unsupportedAt }, finding) {
  if (!words.text.trim()) return element("p", "text empty", "This summary is empty.");
  const copying = spans.map(([start, length, first]) => {
    if (!length) return words.mark(start, 1, "novel");
    const origin = [example.words.mark(first, length, "origin")];
    const showOrigin = () => showArticle(example, origin);
    const onfocus = ({ target }) => target.matches(":focus-visible") && showOrigin();
    return words.mark(start, length, "copied", { origin, tabIndex: 0, onfocus, onclick: showOrigin });
  });
  const paragraph = element("p", "text");
  words.show(paragraph, [
    sentences.map((sentence) => sentenceMark(example, sentence, finding)),
    copying,
    keywordsAt.map((word) => words.mark(word, 1, "keyword")),
    unsupportedAt.map((word) => words.mark(word, 1, "unsupported")),
    matches(words.text, pattern),
  ]);
  // A copied span is divided where sentences end, and the space between two is no tab stop.
  for (const piece of paragraph.querySelectorAll(".copied")) if (!piece.textContent.trim()) piece.removeAttribute("tabindex");
  return paragraph;
}

function summaryCard(example, summary) {
  const { name, scores } = summary;
  const figures = ["rouge1", "rouge2", "rougeLsum"].map((kind) => scores?.[kind]?.toFixed(1));
  const labels = [
    figures[0] && `ROUGE-1/2/Lsum\u00a0${figures.join("/")}`,
    scores && `${WORDS.score}\u00a0${scores.support.toFixed(2)}`,
  ].flatMap((label) => (label ? [" ", element("span", "soft", label)] : []));
  const finding = Object.assign(element("div", "finding"), { role: "status" });
  const keywords = summary.keywords.flatMap(([word, used]) => [
    element("bdi", used ? "keyword" : "", word),
    " · ",
  ]);
  return element(
    "div",
    "card",
    element("h3", "", element("bdi", "", name), ...labels),
    summaryText(example, summary, finding),
    Object.assign(element("p", "soft", ...keywords.slice(0, -1)), { dir: example.directions[0] }),
    finding,
  );
}

function show() {
  const place = choice.selectedIndex;
  const example = listed[place];
  evidence = [];
  const cards = example?.summaries.map((summary) => summaryCard(example, summary));
  byId("summaries").replaceChildren(...(cards ?? []));
  byId("id").replaceChildren(example ? marked(example.id, [matches(example.id, pattern)]) : "");
  if (example) showArticle(example);
  else byId("article").replaceChildren(element("bdi", "empty", pattern ? "No example matches." : "No examples."));
  byId("place").textContent = example ? `${place + 1} of ${listed.length}` : "";
  // A button that is `disabled` would drop the keyboard's focus.
  byId("previous").ariaDisabled = place <= 0;
  byId("next").ariaDisabled = place >= listed.length - 1;
}

function countMatches(example) {
  const texts = [example.id, ...[example, ...example.summaries].map(({ words }) => words.text)];
  return texts.reduce((sum, text) => sum + (text.match(pattern)?.length ?? 0), 0);
}

// Lists the examples as the controls ask, and shows the one with this key, or else the first.
function list(key) {
  const query = search.value.trim();
  pattern = query ? searchPattern(query) : null;
  const counts = examples.map((example) => (pattern ? countMatches(example) : 1));
  listed = examples.filter((_, i) => counts[i]);
  const total = counted(counts.reduce((sum, count) => sum + count, 0), "match", "matches");
  const found = `${total} in ${listed.length} of ${counted(examples.length, "example", "examples")}`;
  byId("matches").textContent = pattern ? found : "";

  const [order, system] = sort.value.split("-");
  const score = (example) => example.summaries[system].scores[by.value];
  if (order) listed.sort((a, b) => (score(a) - score(b)) * (order === "worst" ? 1 : -1));
  by.disabled = !order;

  choice.replaceChildren();
  for (const example of listed) {
    const [opening] = example.words.text.match(/^(?:.\p{M}*){0,40}/su);
    // An option holds no elements, so Unicode's isolates keep each part in its own direction.
    const isolate = example.directions[0] === "rtl" ? "\u2067" : "\u2066";
    const label = `\u2068${example.id.slice(-16)}\u2069: ${isolate}${opening}\u2069`;
    const digits = by.value === "support" ? 2 : 1;
    choice.add(new Option(order ? `${score(example).toFixed(digits)} · ${label}` : label, example.key));
  }
  choice.selectedIndex = Math.max(0, listed.findIndex((example) => example.key === key));
  show();
}

const inAddress = () => new URLSearchParams(location.hash.slice(1));

function writeAddress(isNewEntry = true) {
  const state = { example: choice.value, sort: sort.value, by: sort.value && by.value, search: search.value.trim() };
  const hash = `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
  if (hash !== location.hash) history[isNewEntry ? "pushState" : "replaceState"](null, "", hash);
  byId("missing").hidden = true;
}

function readAddress() {
  const state = inAddress();
  for (const select of [sort, by]) {
    select.value = state.get(select.id);
    select.selectedIndex = Math.max(0, select.selectedIndex);
  }
  search.value = state.get("search") ?? "";
  const key = state.get("example");
  list(key);
  byId("missing").hidden = !key || keys.has(key);
  byId("missing").textContent = `This report has no example ${key}.`;
}

function move(step) {
  if (!listed[choice.selectedIndex + step]) return;
  choice.selectedIndex += step;
  choice.onchange();
}

byId("previous").onclick = () => move(-1);
byId("next").onclick = () => move(1);
choice.onchange = () => {
  show();
  writeAddress();
};
sort.onchange = by.onchange = () => {
  list();
  writeAddress();
};
search.oninput = () => {
  list(choice.value);
  // One search is one step for Back, however many keys it took.
  writeAddress(!inAddress().has("search"));
};
// Following a link to a section would put that section in the address, in place of the example.
for (const link of document.querySelectorAll("nav a")) {
  link.onclick = (event) => {
    if (!inAddress().has("example")) return;
    event.preventDefault();
    const heading = Object.assign(byId(link.hash.slice(1)), { tabIndex: -1 });
    heading.scrollIntoView();
    heading.focus();
  };
}
// A click does this once it has ended, so that the text does not move from under the pointer.
byId("summaries").addEventListener("focusin", ({ target }) => target.matches(":focus-visible") && keepInSight(target));
addEventListener("popstate", readAddress);
readAddress();
if (inAddress().has("example")) byId("examples").scrollIntoView();
