"""Different figures for the same thing, in made-up stories."""

import pytest

from catjax.text.conflicts import find_conflicts
from catjax.text.story import Story


def figures(*articles):
    return [[(x.article, x.figure) for x in c.passages] for c in find_conflicts(Story(articles))]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            "The flood killed {12} people in Kent.",
            "Officials said {15} people were killed by the flood.",
        ),
        ("The flood killed at least {nine} people.", "The flood killed at least {eight} people."),
        (
            "Repairs to the pier will cost {$4 million}.",
            "The pier repairs will cost {$5m}, it said.",
        ),
        ("Ferry fares rose {8%} last year.", "Last year, ferry fares rose by {11} percent."),
        ("Police detained {1,400} protesters.", "Police said {779} protesters were detained."),
    ],
)
def test_different_figures_for_one_thing_conflict(first, second):
    marked = [
        (n, text.partition("{")[2].partition("}")[0]) for n, text in enumerate([first, second])
    ]
    assert figures(*(text.replace("{", "").replace("}", "") for text in (first, second))) == [
        marked
    ]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The flood killed twelve people.", "The flood killed 12 people."),
        ("Pier repairs will cost $4.02 million.", "Pier repairs will cost $4m."),
        ("Police detained more than 100 protesters.", "Police detained 120 protesters."),
        ("Pier repairs will cost $5 million.", "Pier repairs will cost £4 million."),
        ("The storm flooded 12 homes in town.", "The storm flooded 15 farms in town."),
        ("Storms flooded 12 homes in Kent.", "Storms flooded 15 homes in Essex."),
        ("The crash killed 12 people.", "The crash injured 15 people."),
        ("In the crash 12 people were killed.", "In the crash 15 people were wounded."),
        ("On Monday, the port had 12 new cases.", "On Friday, the port had 15 new cases."),
        ("The pier closed on May 12 for repairs.", "The pier closed on May 15 for repairs."),
        ("The pier closed in 2011 for repairs.", "The pier closed in 2015 for repairs."),
        ("The flood killed 12 people.", "The flood killed 15 people, and not 12 as first feared."),
        ("The flood killed 12 people. The flood killed 15 people.", "It rained all day."),
    ],
)
def test_other_figures_do_not(first, second):
    assert figures(first, second) == []


def test_a_conflict_has_each_articles_passage_at_its_offsets_as_given():
    sentences = [f"The flood killed {n} people." for n in (12, 15, 12)]
    articles = [f" It rained.\r\n\r\n{sentences[0]}", sentences[1], f"Café 🌧 shut. {sentences[2]}"]
    (conflict,) = find_conflicts(Story(articles))
    assert [articles[x.article][x.start : x.end] for x in conflict.passages] == sentences
