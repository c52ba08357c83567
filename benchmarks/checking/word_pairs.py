"""Opposites and synonyms for the edits of one word. No checker knows these lists.

Tuning uses every second pair and the benchmark the others, so it tests words that were not taught.
"""

_OPPOSITES = """
rose/fell increased/decreased won/lost guilty/innocent opened/closed accepted/rejected more/less
bought/sold before/after higher/lower supported/opposed strong/weak largest/smallest first/last
legal/illegal passed/failed arrived/departed highest/lowest early/late rich/poor best/worst
approved/blocked praised/criticised gained/shed rising/falling agreed/disagreed hired/fired
safe/dangerous north/south east/west older/younger positive/negative public/private alive/dead
success/failure victory/defeat profit/loss increase/decrease began/ended started/stopped
allowed/banned better/worse likely/unlikely confirmed/denied convicted/acquitted joined/quit
arrested/released above/below inside/outside majority/minority easy/difficult expensive/cheap
happy/unhappy friends/enemies husband/brother mother/aunt son/nephew daughter/niece raised/lowered
improved/worsened grew/shrank imports/exports winning/losing longest/shortest love/hate loved/hated
remember/forget possible/impossible popular/unpopular always/rarely major/minor huge/tiny good/bad
killed/injured died/survived attacked/defended added/removed entered/exited morning/evening
summer/winter male/female men/women boys/girls support/oppose accept/reject buy/sell win/lose
open/shut stronger/weaker larger/smaller faster/slower harder/easier reduce/expand reduced/expanded
welcomed/condemned included/excluded helped/hindered successful/unsuccessful fair/unfair
quickly/slowly maximum/minimum temporary/permanent domestic/foreign urban/rural oldest/youngest
optimistic/pessimistic peaceful/violent cuts/rises growth/decline boosted/damaged biggest/tiniest
latest/earliest senior/junior previous/following true/false common/rare ahead/behind rise/fall
received/sent built/demolished created/destroyed continue/cease protect/endanger serious/trivial
"""
_SYNONYMS = """
rose/climbed fell/dropped began/started bought/purchased big/large small/little quickly/rapidly
showed/revealed help/assist helped/assisted tried/attempted try/attempt needed/required need/require
about/roughly almost/nearly often/frequently children/kids car/vehicle film/movie shop/store
job/role angry/furious huge/enormous famous/well-known difficult/hard choose/pick chose/picked
stop/halt stopped/halted ended/finished built/constructed received/got gave/handed asked/requested
discovered/found remained/stayed remains/stays happened/occurred injured/hurt ill/sick rich/wealthy
buy/purchase begin/start entire/whole main/principal important/significant quit/resigned
increase/rise increased/grew reduce/cut reduced/lowered allowed/permitted banned/prohibited
problem/issue problems/difficulties workers/employees doctors/physicians lawyer/attorney
prison/jail jailed/imprisoned photos/pictures photo/photograph company/firm companies/firms
largest/biggest recently/lately perhaps/maybe immediately/instantly returned/came_back
investigation/inquiry talks/discussions plan/proposal plans/proposals chance/opportunity
country/nation countries/nations money/cash said/stated told/informed wanted/wished fast/quick
kept/retained seems/appears seemed/appeared dangerous/hazardous rules/regulations aim/goal
"""


def _pairs(listed: str, for_tuning: bool) -> dict[str, str]:
    pairs = [pair.replace("_", " ").split("/") for pair in listed.split()[for_tuning::2]]
    return dict(pairs)


def opposites(for_tuning: bool) -> dict[str, str]:
    """Returns a word of another meaning for each of some words."""
    pairs = _pairs(_OPPOSITES, for_tuning)
    return {second: first for first, second in pairs.items()} | pairs


def synonyms(for_tuning: bool) -> dict[str, str]:
    """Returns a word of nearly the same meaning for each of some words."""
    return _pairs(_SYNONYMS, for_tuning)
