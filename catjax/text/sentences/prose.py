"""Tests whether a sentence is self-contained, and makes small changes so that it is."""

import re

from catjax.text.lengths import count_words, has_end_mark, is_complete
from catjax.text.sentences.abbreviations import word_set

_DATELINE = re.compile(
    r"^(?:[^.!?()]{0,40}\([A-Z][\w. ]{1,30}\)(?:\s*(?:--|[—–-])\s*|(?=[A-Z\"“]))"
    r"|\([A-Z]{2,8}\) (?=[A-Z\"“])"
    r"|[A-Z ,]{4,30} (?:--|[—–]) "
    r"|[A-Z ]{4,30}, (?:[A-Z][a-z]{0,4}\.){1,2} (?:\(\w{2,20}\) )?(?:--|[—–]) "
    # In tokenized text, a dash or its position distinguishes it from "jo reed ( left ) said".
    r"|[^.!?()]{0,40}(?:-lrb-|\() [a-z. ]{1,20} (?:-rrb-|\)) -- "
    r"|(?:-lrb-|\() \w+ (?:-rrb-|\)) )(?=\S)"
)
# In "But for the lifeboat" and "Yet another storm", the first word is not a connective.
_CONNECTIVE = re.compile(
    r"^(?:(?:but|and|yet)(?! (?:for|another|to|more|again|so|yet)\b)|(?:but|and|yet|however|"
    r"meanwhile|still|also|instead|moreover|nevertheless|nonetheless|so|now|indeed|in addition|"
    r"in fact|for example|for instance|similarly),) +(?=\w)",
    re.IGNORECASE,
)
_ANAPHOR = re.compile(
    r"\W*(?:he|she|they|his|her|their)\b|(?:it|its|this|that|these|those|such|both|neither|"
    r"another|others?|then|so|or|nor|which|because|there(?! (?:is|are|w|ha))|"
    r"the (?:m[ae]n|wom[ae]n|boy|girl|pair|couple|two|latter|other|same|\d+-year-old))\b",
    re.IGNORECASE,
)
_REFERRING_IT = re.compile(r"it\b(?!.{0,50}\b(?:that|to|when|how|why)\b)", re.IGNORECASE)
_PRONOUN = re.compile(r"\b(?:he|she|him|his|her|they|them|their)\b", re.IGNORECASE)
_CLAUSE = re.compile(r"\W*(?:\w+ing|after|before|when|while|as|if|in|on|at|for)\b", re.IGNORECASE)
_INTRODUCTORY_PHRASE = re.compile(
    r"""(?:After|Before|Despite|When|While|As|In|On|At|Since|Last) [^,"“]+, (?!\d)"""
)
_DEMONSTRATIVE = re.compile(
    r"\b(?:this|these|such|also)\b(?! (?:as|week|month|year|morning))|\bit\W*$"
)
_NOUN = re.compile(r"(?<=[\w,] )[A-Z]|\b(?:the|an?) \w")
_FIRST_OR_SECOND_PERSON = re.compile(r"\b(?:I|[Ww]e|[Mm]y|[Oo]ur|me|us|[Yy]ou|[Yy]our)\b")
# Some lengths are bounded, or each mark that is never closed would scan the rest of the text.
_QUOTATION = re.compile(
    r"""(?<![\w.,])"(?=\S)[^"]*"(?!\w)|“[^“”]*”|``.{0,800}?''|"""
    r"""(?<![\w.,])['‘`](?=\S).{0,800}?\S ?['’](?!\w)"""
)
_QUOTE_MARK = re.compile(r"""["“”]|``|''|(?<![\w.])[‘'](?=[A-Z])|[.,!?]['’](?!\w)""")
_OPENERS = word_set("The A An This That There It Some Many Most Several All No One In If When")
AUXILIARIES = word_set("is are was were has have had will would can could may might did does")
_VERBS = AUXILIARIES | word_set(
    "said says say wrote writes adds explains warns argues told tells went took made gave came saw "
    "won lost led left met held found spoke brought became began got ran hit put"
)
_VERB = re.compile(rf"\b(?:[a-z]{{2,}}ed|{'|'.join(sorted(_VERBS))})\b")
# The boundary between two clauses that each have a subject.
_CLAUSE_BOUNDARY = re.compile(r"(?:, (?:and|but|while|when|as)|;| --| —) (?=[A-Z]|(?:the|an?) )")
_HEADLINE = re.compile(r"\?$|^(?:\S+ ){0,3}\S+(?<!said): ")
_MIN_WORDS = 4


def without_dateline(sentence: str) -> str:
    """Removes an opening such as "London (CNN) --"."""
    return _DATELINE.sub("", sentence)


def without_connective(sentence: str) -> str:
    """Removes an opening connective, such as "But" or "Meanwhile,"."""
    rest = _CONNECTIVE.sub("", sentence)
    is_lower_case = sentence[0].isupper() and rest.split()[0].islower()  # Unlike "iPhone".
    return rest[0].upper() + rest[1:] if is_lower_case else rest


def capitalized(sentence: str) -> str:
    """Gives a sentence's first word a capital, unless it has one inside, as "iPhone" does."""
    first = re.match(r"\W*(\w+)", sentence)
    if not first or not first[1].islower():
        return sentence
    return sentence[: first.start(1)] + first[1][0].upper() + sentence[first.start(1) + 1 :]


def restore_case(draft: str, passage: str) -> str:
    """Gives a draft's words the capitals that they have in its passage. T5 often drops them."""
    words = dict.fromkeys(re.findall(r"\w+", passage))
    capitals = {word.lower(): word for word in words if word.lower() not in words}

    def restore(word: re.Match[str]) -> str:
        found = capitals.get(word[0], word[0])
        return word[0] if found in _OPENERS and word.start() else found

    return re.sub(r"\w+", restore, draft)


def has_outside_reference(sentence: str) -> bool:
    """Returns whether words such as "these talks" refer to something outside the sentence."""
    return bool(_DEMONSTRATIVE.search(outside_quotations(sentence)))


def has_verb(text: str) -> bool:
    """Returns whether a text clearly has a verb. It misses most of those in the present tense."""
    return bool(_VERB.search(text))


def split_clauses(sentence: str) -> list[str]:
    """Splits "Ann sang, and Bo left." into "Ann sang." and "Bo left.", if each can stand alone."""
    parts = [part[0].upper() + part[1:] for part in _CLAUSE_BOUNDARY.split(sentence) if part]
    parts = [f"{part}." for part in parts[:-1]] + parts[-1:]
    are_clauses = all(
        has_verb(part.partition(", wh")[0]) and not has_unpaired_quote(part) for part in parts
    )
    return parts if are_clauses else [sentence]


def main_clause(start: str) -> int:
    """Returns the offset, in the start of a sentence, after words such as "In the 1970s, "."""
    phrase = _INTRODUCTORY_PHRASE.match(start)
    return phrase.end() if phrase else 0


def outside_quotations(text: str) -> str:
    """Returns the text with an ellipsis in place of each complete quotation."""
    return _QUOTATION.sub("…", text)


def has_unpaired_quote(text: str) -> bool:
    """Returns whether a quotation or a bracket opens or closes in the text, but not both."""
    has_quote_mark = bool(_QUOTE_MARK.search(outside_quotations(text)))
    return has_quote_mark or text.count("(") != text.count(")")


def is_fragment(sentence: str) -> bool:
    """Detects a heading or part of a quotation, which may have many names but reads poorly."""
    return not (has_end_mark(sentence) and is_complete(sentence)) or has_unpaired_quote(sentence)


def is_headline(sentence: str) -> bool:
    """Detects a question, and a label such as "Relieved: ", which opens a caption."""
    return bool(_HEADLINE.search(sentence))


def needs_context(sentence: str) -> bool:
    """Returns whether a sentence depends on the previous one, as after an opening "He" or "But"."""
    if _CONNECTIVE.match(sentence) or _ANAPHOR.match(sentence):
        return True
    own = outside_quotations(sentence)
    if not (pronoun := _PRONOUN.search(own)):
        return False
    # A pronoun needs an antecedent: the sentence's subject, or a noun before it.
    before = own[: pronoun.start()]
    return not re.search(r"\w", before) or bool(_CLAUSE.match(own) and not _NOUN.search(before))


def continues(sentence: str) -> bool:
    """Returns whether a sentence needs the previous one to say who or what it is about.

    Unlike `needs_context`, it also finds speech whose speaker is not named in the sentence.
    """
    own = outside_quotations(sentence)
    is_speech = not any(map(str.isalnum, own)) or _FIRST_OR_SECOND_PERSON.search(own)
    return bool(is_speech) or has_unpaired_quote(sentence) or needs_context(sentence)


def opens_with_it(sentence: str) -> bool:
    """Returns whether a sentence starts with an "It" that refers, unlike "It is said that"."""
    return bool(_REFERRING_IT.match(sentence))


def is_self_contained(text: str) -> bool:
    """Returns whether a text is complete, and can be understood without its context.

    "I" or "we" outside quotation marks indicates speech whose attribution is missing.
    """
    return (
        count_words(text) >= _MIN_WORDS
        and is_complete(text)
        and not (needs_context(text) or has_unpaired_quote(text))
        and not _FIRST_OR_SECOND_PERSON.search(outside_quotations(text))
    )
