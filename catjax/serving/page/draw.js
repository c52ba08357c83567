// Draws the article and the verdicts. All text goes in as text, and never as markup.

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// Returns the article's nodes, with a button for each name and a mark around each span of evidence.
// The server's offsets count Unicode characters, and not the halves that a JavaScript string has.
export function articleNodes(article, names, evidence, roleOf) {
  const characters = Array.from(article), seen = new Set();
  const text = (start, end) => characters.slice(start, end).join("");
  const marked = (start, end) => {
    const nodes = [];
    for (const [from, to] of evidence.filter(([from, to]) => from < end && to > start)) {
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
    // The Tab key stops only at a name's first use.
    Object.assign(button, { role: "button", tabIndex: seen.has(name) ? -1 : 0 });
    Object.assign(button.dataset, { name, start });
    button.ariaLabel = role ? `${name}, ${role}` : name;
    seen.add(name);
    nodes.push(...marked(position, start), button);
    position = end;
  }
  return [...nodes, ...marked(position, characters.length)];
}

export function sentenceNodes(sentences, quoted) {
  return sentences.map((sentence, number) => {
    const about = [
      `${sentence.supported ? "Supported" : "Not supported"} (${Math.floor(100 * sentence.support)}%)`,
      ...(quoted.includes(number) ? ["quoted from the article"] : []),
      ...sentence.reasons,
      ...(sentence.evidence.length ? [] : ["no evidence was found"]),
    ];
    const text = element("span", "text", sentence.text);
    text.dir = "auto";
    const button = element("button", sentence.supported ? "sentence" : "sentence flagged", text,
      element("span", "verdict", about.join(" · ")));
    button.dataset.number = number;
    return element("li", "", button);
  });
}

// Returns a line for each thing that the summary's output line warns of.
export function notesOn(line) {
  const lengths = { sentences: "the number of sentences", sentence_words: "the words in each sentence",
    max_words: "the words in all", whole_sentences: "whole sentences", banned: "the bans",
    min_length: "the minimum length" };
  return [
    ...line.keywords_missing.map((word) => `It could not mention ${word}.`),
    ...line.unmet.map((part) => `It could not meet this: ${lengths[part] ?? part}.`),
    ...(line.truncated ? ["It was truncated at the length limit."] : []),
    ...(line.article_truncated ? ["The model read only the start of the article."] : []),
  ];
}

export const noteNodes = (notes) => notes.map((note) => element("li", "", note));
