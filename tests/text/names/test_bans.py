import itertools
import json

import pytest

import catjax
from catjax.text.document import Document
from catjax.text.names.bans import Ban

ARTICLE = "Jo Reed met the city council. The Reeds left. Lucía Ibáñez sat on the City Council."


def caught(banned, article, texts):
    ban = Ban([banned], Document(article))
    return [text for text in texts if ban.found_in(text)]


@pytest.mark.parametrize(
    ("banned", "broken", "kept"),
    [
        ("art", ["ART", "pop-art", "“Art’s”", "_art_", "art²"], ["artist", "cart"]),
        ("Jo Reed", ["jo", "Reed's", "the Reeds", "Re\u00aded"], ["Joe", "freed", "Lucía"]),
        ("jo reed", ["Jo", "REED"], []),
        ("Dr Ann Lee-Wu", ["Ann", "Wu"], ["Dr"]),
        ("city council", ["City\ncouncil", "city-council"], ["city", "council"]),
        ("Rain Check", ["rain"], []),
        ("ibanez", ["Ibáñez", "Lucía"], ["Jo"]),
        ("東京", ["東京都"], ["京都"]),
    ],
)
def test_what_a_ban_forbids(banned, broken, kept):
    assert caught(banned, ARTICLE, broken + kept) == broken


@pytest.mark.parametrize(
    ("banned", "article", "broken", "kept"),
    [
        ("Jack Ma", "Jack Ma spoke.", "Ma", ""),
        ("Tom Judge", "Tom Judge spoke.", "Judge", ""),
        ("Judge Ann Lee", "Judge Ann Lee spoke.", "Ann|Lee", "Judge"),
        ("Van Morrison", "Van Morrison sang.", "Van", ""),
        ("Dam", "Piet van der Dam won.", "Piet", "van"),
        ("Verena", "Verena Lake spoke. Then Lake left.", "Lake", ""),
        ("Tolhurst", "Hope Tolhurst won. We hope so.", "Hope", "We"),
        ("Tolhurst", "It was Verena\nTolhurst.", "Verena", ""),
        ("Reed", "Jo Reed lives on Reed Street with Al Bell.", "Jo", "Al|Bell"),
        ("Kanye", "Kanye West sang.", "West", ""),
        ("Smyth", "Robert and Mary Smyth spoke.", "Robert|Mary", ""),
        ("Moeller", "Then Jan Möller won.", "Jan", ""),
        ("Zelensky", "Then Volodymyr Zelenskyy spoke.", "Volodymyr|Zelenskyy", ""),
        ("jo reed", "jo reed won . reed left .", "reed|jo", "won"),
        ("road to ruin", "a road to ruin .", "road|ruin", "to"),
        ("Denmark", "Dan met two Danes.", "Danish|Danes", "Dan"),
        ("Scotland", "Scott met two Scots.", "Scottish|Scots", ""),
        ("Spain", "A Spaniard won.", "Spaniard", ""),
        ("Ann Lee", "Ann Lee met Ann Wu.", "Ann|Lee", "Wu"),
        ("Robert Smyth", 'Robert "Slim" Smyth won.', "Slim", ""),
        ("Robert Smyth", "Robert Smyth, 40, of Leeds, known to all as Slim, won.", "Slim", ""),
        ("Robert Smyth", "Robert Smyth won. He goes by Big Slim.", "Slim", ""),
        ("Robert Smyth", "Slim, whose real name is Robert Smyth, won.", "Slim", ""),
        ("Slim", "Robert Smyth, aka Slim, won in Leeds.", "Robert|Smyth", "Leeds"),
        ("Ann Lee", "Ann Lee, née Moss, was born in Leeds.", "Moss", "Leeds"),
        ("Ann Lee", "Ann Lee, who posts as @nightowl, won.", "@nightowl", ""),
        ("Elizabeth Reed", "Elizabeth Reed died. All loved Liz.", "Liz", "Beth"),
        (
            "Jo Reed",
            "See #JusticeForJoReed or jreed@example.org.",
            "#JusticeForJoReed|jreed",
            "org",
        ),
        ("Jo Reed", "Reed2 and @jo_r wrote.", "Reed2|@jo_r", ""),
        ("Moller", "Jan Möller, or Moeller, won.", "Möller|Moeller|Jan", ""),
        ("Jan Moeller", "Then Möller won.", "Möller", ""),
        ("Sorensen", "Sørensen won.", "Sørensen", ""),
        ("Putin", "Путин, и Путина нет.", "Путин|Путина", "нет"),
        ("Jan Kowalski", "To jest dom Kowalskiego.", "Kowalskiego", ""),
        ("U.N.", "The UN met.", "UN", ""),
        ("World Food Programme", "The WFP met.", "WFP", ""),
        ("France", "Air France flew a Frenchman.", "French|Frenchman", "Air"),
        ("Netherlands", "Holland won.", "Dutch|Holland", ""),
        ("US", "The United States told Americans.", "U.S.|American|Americans|United States", ""),
        ("Britain", "The UK and Ireland met.", "British|UK", "Ireland|Irish"),
        ("England", "It rained.", "English", ""),
        ("Italy", "The IT desk left.", "Italian", "IT"),
        ("김민수", "김민수는 이겼다. 김 씨는 웃었다.", "김민수는|민수가|김 씨는", "김치"),
        ("山田太郎", "山田太郎が勝った。山田さんは笑った。", "山田さん", "富士山"),
        ("王小明", "王小明赢了。王先生笑了。", "王先生", "国王"),
        ("محمد صلاح", "فاز محمد صلاح وصلاح سعيد", "صلاح|وصلاح", "سعيد"),
    ],
)
def test_every_form_that_the_article_links_to_a_name_is_banned(banned, article, broken, kept):
    assert caught(banned, article, [*broken.split("|"), *kept.split("|")]) == broken.split("|")


def test_no_banned_name_is_printed(cli, cases):
    done = cli("summarize", "--model", "lead-3", cases / "bans.jsonl", "--output", "-")
    rows = map(json.loads, (cases / "bans.jsonl").read_text().splitlines())
    for row, line in zip(rows, map(json.loads, done.out.splitlines()), strict=True):
        assert line["summary"] == "Nobody else came."
        assert row["must_not_appear"] in line["banned_forms"]
    done = cli("summarize", "--model", "lead-3", cases / "korean.txt", "--ban", "김민수")
    assert done.out == "비가 왔다.\n"


def test_the_banned_forms_are_listed():
    article = "Robert Smyth, known as Bob Smyth, spoke. Rain fell."
    (found,) = catjax.load("lead-1").decode(article, banned="Robert Smyth")
    assert sorted(found.banned_forms) == ["Bob", "Bob Smyth", "Robert", "Robert Smyth", "Smyth"]


def test_a_name_with_too_many_forms_fails_its_record():
    names = ("Q" + "".join(letters) for letters in itertools.product("bcdfghjk", repeat=4))
    article = " ".join(f"We met {name} Reed." for name in names)
    (found,) = catjax.load("lead-1").decode(article, banned="Reed", keep_going=True)
    assert found.summary == "" and "at most 8192 characters" in found.error
