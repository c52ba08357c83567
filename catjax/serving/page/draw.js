// Draws the article, the verdicts and the warnings. All text goes in as text, and never as markup.

const ORIGINS = {
  quoted: "Quoted from the article",
  replaced: "Replaces a sentence that failed the check",
};

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// Returns the article's nodes, with a button for each name and a mark around each span of evidence.
// The server's offsets count Unicode characters, and not the halves that a JavaScript string has.
// The Tab key stops at one name only: that which starts at `current`, or else the first.
export function articleNodes(article, names, evidence, roleOf, current) {
  const characters = Array.from(article), stop = names.find(({ start }) => start === current) ?? names[0];
  const text = (start, end) => characters.slice(start, end).join("");
  const marked = (start, end) => {
    const nodes = [];
    for (const { start: from, end: to } of evidence.filter((each) => each.start < end && each.end > start)) {
      nodes.push(text(start, Math.max(start, from)));
      nodes.push(element("mark", "", text(Math.max(start, from), Math.min(end, to))));
      start = Math.min(end, to);
    }
    return [...nodes, text(start, end)];
  };
  const nodes = [];
  let position = 0;
  for (const { start, end, name } of names) {
    const role = roleOf(name), button = element("span", `name ${role}`, ...marked(start, end));
    Object.assign(button, { role: "button", tabIndex: start === stop.start ? 0 : -1 });
    Object.assign(button.dataset, { name, start });
    button.ariaLabel = role ? `${name}, ${role}` : name;
    nodes.push(...marked(position, start), button);
    position = end;
  }
  return [...nodes, ...marked(position, characters.length)];
}

const userText = (tag, text) => Object.assign(element(tag, "text", text), { dir: "auto" });

// Returns the text at a location, which has the index of one of the articles, and offsets in it.
export const textAt = (articles, { article, start, end }) => Array.from(articles[article]).slice(start, end).join("");

export const tabNodes = (count, shown) => Array.from({ length: count > 1 ? count : 0 }, (_, number) =>
  Object.assign(element("button", "", `${number + 1}`), { value: number, ariaLabel: `Article ${number + 1}`, ariaPressed: number === shown }));

// `origins` has a [text, origin] for each sentence that the model did not write. Each item quotes
// its evidence too, for a screen that has no room for the article beside it.
export function sentenceNodes(sentences, origins, articles) {
  return sentences.map((sentence, number) => {
    const source = articles.length > 1 && sentence.evidence.length ? `Article ${sentence.evidence[0].article + 1}` : "";
    const about = [
      `${sentence.supported ? "Supported" : "Not supported"} (${Math.floor(100 * sentence.support)}%)`,
      ...(source ? [source] : []),
      ...sentence.reasons,
      ...(sentence.evidence.length ? [] : ["no evidence was found"]),
    ];
    const origin = new Map(origins).get(sentence.text);
    const button = element("button", sentence.supported ? "sentence" : "sentence flagged", userText("span", sentence.text),
      element("span", "verdict", about.join(" · ")), origin ? element("span", `origin ${origin}`, ORIGINS[origin]) : "");
    button.dataset.number = number;
    const quotes = sentence.evidence.map((location) => userText("blockquote", textAt(articles, location)));
    const heading = element("span", "soft", quotes.length ? `${source || "The article"} says:` : "");
    return element("li", "", button, element("div", "evidence", heading, ...quotes));
  });
}

// Returns whether a phrase has another one in it, as whole words and whatever their case.
export function includesPhrase(phrase, other) {
  const words = (text) => ` ${text.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu)?.join(" ") ?? ""} `;
  return words(phrase).includes(words(other));
}

// Returns a line for each requirement that the summary in a response does not meet.
export function notesOn(line) {
  const { keywords_missing = [], unmet = [], banned_found = [], banned_forms = [] } = line;
  const lengths = { sentences: "the number of sentences", sentence_words: "the words in each sentence",
    max_words: "the words in all", whole_sentences: "whole sentences", banned: "the bans",
    min_length: "the minimum length" };
  const why = (phrase) => {
    const form = banned_forms.find((each) => includesPhrase(phrase, each));
    return form ? `, because a ban covers ${form}` : "";
  };
  return [
    ...banned_found.map((phrase) => `It mentions ${phrase}, which is banned.`),
    ...keywords_missing.map((phrase) => `It does not mention ${phrase}${why(phrase)}.`),
    ...unmet.filter((part) => part !== "banned" || !banned_found.length)
      .map((part) => `It does not meet this requirement: ${lengths[part] ?? part}.`),
  ];
}

export const noteNodes = (notes) => notes.map((note) => element("li", "", note));

export const rejectedNodes = (rejected) =>
  rejected.map(({ text, reasons }) => element("li", "", userText("del", text), element("span", "soft", reasons.join(" · "))));

// Lists the passages of each conflict, unless the editor has since changed or removed one of them.
export function conflictNodes(conflicts, articles) {
  const numberOf = ({ text }) => articles.findIndex((article) => article.includes(text)) + 1;
  return conflicts.filter((passages) => passages.every(numberOf)).map((passages) => element("li", "",
    ...passages.flatMap((each) => [element("b", "", `Article ${numberOf(each)}: ${each.figure}`), userText("span", each.text)])));
}

export const editNodes = (edits) => edits.map((text, number) =>
  element("li", "", userText("span", text), Object.assign(element("button", "", "Restore"), { value: number })));
