from catjax.text.tokenizers.words import WordTokenizer, split_words
from catjax.text.treebank import lowercase_and_tokenize

RAW = "O’Neil didn’t say \"it's 1,200.5\" (a well-known U.S. figure), and can't."


def test_raw_and_tokenized_text_give_the_same_words():
    expected = (
        """o'neil did n't say " it 's 1,200.5 " ( a well-known u.s. figure ) , and ca n't ."""
    )
    assert split_words(RAW) == split_words(lowercase_and_tokenize(RAW, " ")) == expected.split()


def test_the_extended_vocabulary_spells_an_articles_own_unknown_words():
    tokenizer = WordTokenizer.train(["the cat\nthe cat sat"], size=9, extended=2)
    assert len(tokenizer.pieces) == 11
    own = tokenizer.for_article("Zed, the Zed sat")
    ids = own.encode("The Zed, cat\nsat dog")
    assert own.decode(ids) == "the zed , cat\n[UNK] [UNK]"
    assert ids[1:3] == [9, 10] and tokenizer.encode("zed") == [tokenizer.unknown_id]
    assert (own.spellings("ZED cat"), own.spellings("dog")) == ([(9, ids[3])], [])


def test_a_word_with_combining_marks_is_written_whole():
    article = "लता मंगेशकर sang in İstanbul"
    own = WordTokenizer.train(["sang in"], size=9, extended=20).for_article(article)
    assert own.decode(own.encode(article)) == article.lower()
