import pytest

from catjax.decoding.repair.shortening import shortens
from catjax.text.names.finder import Names
from catjax.text.names.phrases import Phrase
from catjax.text.sentences import prose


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
    assert prose.is_self_contained(sentence) == alone


NURSE = '"The old pier is not safe for children," said Jo Reed, a nurse from the town.'


@pytest.mark.parametrize(
    ("sentence", "draft", "is_true"),
    [
        (NURSE, 'Jo Reed says "the pier is not safe."', False),
        (NURSE, '"The pier is not safe," said Jo Reed.', True),
        (NURSE, 'Jo Reed says "the pier is safe."', False),
        (NURSE, "Jo Reed is not safe for children.", False),
        ("Jo Reed, 40, opened the pier on Monday.", "Jo Reed opened the pier.", True),
        ("Jo Reed, 40, opened the pier on Monday.", "Jo Reed opens the pier.", False),
        ("Jo Reed said it is art, but bad art, sadly.", "Jo Reed said it is art.", False),
        ("Jo Reed was attacked by a dog.", "Jo Reed attacked.", False),
        ("Jo Reed was attacked by a dog.", "Jo Reed was attacked.", True),
        ("Jo Reed backed the plan, but only in part.", "Jo Reed backed the plan.", False),
        ('Jo Reed said "I will go."', "Jo Reed said she will go.", False),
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
        ("Jo Reed saw Mrs Marsh leave.", "Jo Reed saw Marsh leave.", False),
        ("Jo Reed saw Ann Marsh leave.", "Jo Reed saw Marsh leave.", False),
        ("Jo Reed saw Mrs Marsh leave.", "Jo Reed saw John Marsh leave.", False),
        ("But for Jo Reed, all would have drowned.", "For Jo Reed, all would have drowned.", False),
        ("But Jo Reed left at noon.", "Jo Reed left.", True),
        ("Jo Reed will resign, if the vote is lost.", "Jo Reed will resign.", False),
        ("Al Bell thanked Jo Reed at the bank.", "Al Bell thanked Jo Reed.", True),
        ("Al Bell thanked Jo Reed at the bank.", "Jo Reed thanked Al Bell.", False),
    ],
)
def test_a_draft_may_only_shorten_a_sentence(sentence, draft, is_true):
    names = Names(sentence)
    assert shortens(draft, sentence, Phrase("Jo Reed", names), names) == is_true
