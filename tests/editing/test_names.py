import pytest

from catjax.editing.names import Keyword, Names
from catjax.editing.shortening import shortens
from catjax.text import prose

HILDA = "Spokeswoman Hilda Marsh spoke. Marsh left."
COUPLE = "Hilda Marsh spoke to Tom Marsh."


@pytest.mark.parametrize(
    ("keyword", "article", "text", "holds"),
    [
        ("Hilda Marsh", HILDA, "Later Marsh left.", True),
        ("hilda marsh", HILDA, "marsh's car left.", True),
        ("Marsh", HILDA, "Hilda Marsh left.", True),
        ("Hilda Marsh", "Ms Marsh spoke.", "Ms Marsh spoke.", True),
        ("Hilda Marsh", "By Hilda J. Marsh and Tom Marsh.", "By Hilda J. Marsh.", True),
        ("Hilda Marsh", COUPLE, "Marsh left.", False),
        ("Hilda Marsh", COUPLE, "Tom Marsh left.", False),
        ("Hilda Marsh", HILDA, "It is on Marsh Street.", False),
        ("Hilda Marsh", f"{HILDA} The marsh is wet.", "The marsh is wet.", False),
        ("Tom Marsh", HILDA, "Marsh left.", False),
        ("South Africa", "Rain fell on South Africa.", "Rain fell on Africa.", False),
        ("ferry ramp", "The ferry ramp broke.", "The ramp broke.", False),
        ("Lucia Ibanez", "By Lucía Ibáñez.", "By Lucía Ibáñez.", True),
        ("art", "The art sold.", "The artist left.", False),
        ("5%", "It rose 5%.", "It took 5 days.", False),
    ],
)
def test_what_counts_as_a_keyword(keyword, article, text, holds):
    assert Keyword(keyword, Names(article)).is_in(text) == holds


@pytest.mark.parametrize(
    ("article", "sentence", "before", "expected"),
    [
        (HILDA, "Marsh left, and Marsh's dog too.", "", "Hilda Marsh left, and Marsh's dog too."),
        (HILDA, "Then Ms Marsh left.", "", "Then Hilda Marsh left."),
        (HILDA, "Marsh left.", "Hilda Marsh spoke.", None),
        (HILDA, '"I saw Marsh," Jo said.', "", None),
        (COUPLE, "Marsh left.", "", None),
        ("Tom Marsh died. Mr Marsh was 80. Mrs Marsh wept.", "Mrs Marsh wept.", "", None),
        ("President Reed spoke. So did Jo Reed.", "Reed spoke.", "", None),
        ("They met in Buenos Aires.", "Aires is far.", "", None),
        ("Yesterday Piet van Dam won.", "Van Dam won.", "", None),
    ],
)
def test_a_surname_gets_its_full_name_only_where_that_is_sure(article, sentence, before, expected):
    assert Names(article).introduce(sentence, before) == (expected or sentence)


@pytest.mark.parametrize(
    ("sentence", "alone"),
    [
        ("Marsh said that she would go.", True),
        ('"We are sorry," Marsh said.', True),
        ("The traders' stalls didn't open, Marsh said.", True),
        ("'We didn't know,' Marsh said.", True),
        ("She told Marsh to go.", False),
        ('"He was kind," Marsh said.', False),
        ("But Marsh did not go.", False),
        ("The man told Marsh to go.", False),
        ("After his arrest, Marsh wept.", False),
        ('"Marsh is wrong," she said.', False),
        ('It is sad," Marsh said.', False),
        ("Marsh said: 'The pier is old.", False),
        ("I have never met Marsh.", False),
        ("Marsh went to the.", False),
    ],
)
def test_which_sentences_stand_alone(sentence, alone):
    assert prose.stands_alone(sentence) == alone


NURSE = '"The old pier is not safe for children," said Jo Reed, a nurse from the town.'


@pytest.mark.parametrize(
    ("sentence", "draft", "is_true"),
    [
        (NURSE, 'Jo Reed says "the pier is not safe."', True),
        (NURSE, '"The pier is not safe," Reed said.', True),
        (NURSE, 'Jo Reed says "the pier is safe."', False),
        (NURSE, "Jo Reed is not safe for children.", False),
        ("Jo Reed, 40, opened the pier on Monday.", "Jo Reed opens the pier.", True),
        ("Jo Reed, 40, opened the pier on Monday.", "Jo Reed closed the pier.", False),
        ("The brother of Jo Reed was arrested.", "Jo Reed was arrested.", False),
        ("Jo Reed's brother was arrested.", "Jo Reed was arrested.", False),
        ("Jo Reed saw Al Bell rob the bank.", "Jo Reed robbed the bank.", False),
        ("Jo Reed allegedly robbed the bank.", "Jo Reed robbed the bank.", False),
        ("Al Bell said Jo Reed robbed the bank.", "Jo Reed robbed the bank.", False),
        ("Jo Reed robbed the bank, police said.", "Jo Reed robbed the bank.", False),
        ("Jo Reed helps the users of the pier.", "Jo Reed helps the pier.", False),
        ('"It is old," Jo Reed of Leeds wrote.', "Jo Reed of Leeds writes.", False),
        (NURSE, "Jo Reed, a nurse from the town.", False),
        (NURSE, "Jo Reed says the old pier.", False),
        ("Jo Reed works at Royal Mail in Leeds.", "Jo Reed works at Royal.", False),
        ("Jo Reed works at Royal Mail in Leeds.", "Jo Reed works at Royal Mail.", True),
        ("Al Bell thanked Jo Reed at the bank.", "Al Bell thanked Jo Reed.", True),
        ("Al Bell thanked Jo Reed at the bank.", "Jo Reed thanked Al Bell.", False),
    ],
)
def test_a_draft_may_only_shorten_a_sentence(sentence, draft, is_true):
    assert shortens(draft, sentence, Keyword("Jo Reed", Names(sentence))) == is_true
