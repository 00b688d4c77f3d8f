"""The shoes' labels in shoppers' words. The patterns are model-written, and say nothing of who wants what.

A pattern matches whole words of lower-case text without apostrophes or hyphens; `_` is an optional space. If
it has a group, that holds the term, and the rest is only its context.
"""

TOE, HEEL = "(?:toe[ds]?|front|tips?|nose)", "heel(?:s|ed)?"
WORD = r" (?!(?:and|but|with|than|instead)\b)\w+"  # one that starts no new wish
GAP = f"(?:{WORD}){{0,5}}? "


def _toe(shape: str) -> str:
    return f"(?:{shape})(?:_| (?:shaped?|off|at the|in(?: the)?) ){TOE}|{TOE}{GAP}({shape})"


def _heel(height: str) -> str:
    before = f"(?:{height})(?:(?:{WORD}(?<! no))??_|{GAP}(?:of an?|of|in the|on the|at the) ){HEEL}"
    return rf"{before}|{HEEL}{GAP}({height})(?! than \d)"


LOW_WORDS = "low|lower|short|shorter|small|smaller|little|slight|tiny|kitten|modest|bit(?= of)"
MEDIUM_WORDS = "mid|medium|moderate|middling|average"
HIGH_WORDS = "(?:nice and )?high|hi|higher|tall|taller|big|longer|serious height"
FLATS, HEELS = "Flats|Flat|Slipper Flats", "Heels|Heel|Slipper Heels"
LOW = "Under 1in|1in - 1 3/4in|Low"
HIGH = "3in - 3 3/4in|4in - 4 3/4in|5in & over|High"
WORDS = {
    "Category": {
        "Boots": "boot[sz]?|boot(?:ie|y)s?|wellies|wellingtons|galoshes|uggs",
        "Sandals": "sandals?|flip_flops?|thongs?|slides|gladiators?|beach",
        "Slippers": "slippers?|(?:house|indoor|bedroom)_shoes?|(?:a?round|about|inside) the house|indoors?|at home|pa?jamas|pyjamas|pjs|lounging",
        "Shoes": "(?:regular|normal|ordinary|plain|standard|actual|everyday|basic|proper|just a?) ?(?:old )?shoes?",
    },
    "SubCategory": {
        "Ankle": f"ankle(?= boot)|ankle_(?:high|height|length|level)|(?:stops?|ends?|hits?|comes?|cut|up|just){GAP}ankles?|short(?= boot)",
        "Mid-Calf": f"mid_(?:calf|shin)|calf(?: length| high| height)?|half_way up{GAP}(?:leg|shin|calf)",
        "Knee High": "knee_highs?|knees?(?: length| height)?|tall(?= boot)",
        "Over the Knee": "(?:over|above|past|beyond|cover(?:s|ing)?) (?:the |my )?knees?|thighs?(?:_highs?)?|otk",
        "Boat Shoes": "(?:boat|deck|sailing|boating)_shoes?|top_siders?|sailing|boating|(?:sail)?boat|yacht",
        "Clogs and Mules": "clogs?|mules?",
        "Crib Shoes": "crib(?:_shoes?)?|newborn",
        "Firstwalker": f"first_walkers?|first(?:{GAP})steps|(?:learning|start(?:ed|ing)|beginning) to walk|started walking",
        "Prewalker": "pre_walkers?|(?:isnt|not|doesnt|cant) (?:yet )?walk(?:ing)? yet|still crawling",
        FLATS: "flats|ballet(?: flats?| shoes?| pumps?)?|ballerinas?(?: flats?)?",
        HEELS: "(?<!ier )(?<!ker )(?<!ner )(?<!chunky )(?<!thick )heels|pumps?|stilettos?|court shoes?",
        "Loafers": "loafers?|moccasins?|mocs|driving shoes?",
        "Oxfords": "oxfords?|brogues?|derbys?|derbies",
        "Sneakers and Athletic Shoes|Athletic|Sneakers": "sneakers?|sneaks|trainers?|runners|kicks|tennies|(?:running|tennis|basketball|sports?|skate|soccer|golf)(?: shoes?)?|(?:walking|training) shoes?|athletic|sport(?:y|ier)|gym|jog(?:s|ging)?|runs|\\dk|crossfit|work(?:ing)?_outs?|marathon|exercis(?:e|ing)|(?:high|hi)_tops?",
    },
    "HeelHeight": {
        "Flat": _heel("flat|flatter|zero") + "|flat(?! (?:feet|rate))|flatter|zero drop",
        LOW: _heel(LOW_WORDS),
        "2in - 2 3/4in|Medium": _heel(MEDIUM_WORDS),
        HIGH: _heel(HIGH_WORDS),
        "4in - 4 3/4in|5in & over|High": _heel(
            "(?:sky|super|very|really|extra|ultra|crazy)_(?:high|tall)|towering|highest|tallest|skyscraper|killer|sky"
        ),
    },
    "Closure": {
        "Ankle Strap": f"ankle_straps?|straps?{GAP}ankles?",
        "Ankle Wrap": f"ankle_(?:wraps?|ties?)|(?:wraps?|ties?|wrapping|winds?|ribbons?){GAP}(?:the )?ankles?",
        "Belt": "belt(?:s|ed)?",
        "Buckle": "buckle[ds]?|prong",
        "Bungee": "bungee(?: laces?| cords?)?|(?:elastic|stretchy|no tie) laces?",
        "Button Loop": "buttons?(?: (?:and )?loops?)?",
        "Elastic Gore": "elastic(?:ated)?|gores?|goring|gussets?|stretchy? (?:side|panel|insert|bit)s?",
        "Hook and Loop": "velcrow?|hook_(?:and|n)?_loop|(?:sticky|rip) (?:straps?|tabs?|tape)",
        "Lace up": "(?:shoe)?_laces|laces?_ups?|lace(?= free)|laced|lacing|(?:that|which|to|they|you|can) lace|ties?|tied|tying|shoe_strings?",
        "Monk Strap": "monks?(?:_straps?)?",
        "Pull-on": f"(?:pulls?|tugs?|yanks?)(?:{WORD})??_ons?|pull tabs?",
        "Sling Back": f"sling_backs?|(?:rear|back|heel) strap|straps?{GAP}(?:behind|back of) (?:the |my )?{HEEL}|strap a?round the (?:back|heel)",
        "Slip-On": f"(?:slips?|slide)_ons?|(?:slips?|slides?|steps?|kick|pop|throw)(?:{WORD}){{0,2}}? (?:on|in|into)|no fastenings?",
        "Snap": "snaps?|poppers?|press studs?",
        "Spat Strap": "spats?(?:_straps?)?",
        "T-Strap": "t_(?:straps?|bars?)",
        "Toggle": "toggles?",
        "Zipper": "zip(?:s|ped|pers?|pered|_ups?)?(?! code)",
    },
    "Gender": {
        "Women": "wom[ae]ns?(?:wear)?|wmns?|lad(?:y|ys|ies)|females?|(?:wife|girlfriend|gf|mom|mum|mother|aunt|auntie|sister|grandma|grandmother|granny|nana|fiancee|bride|gal)s?",
        "Men": "mens?(?:wear)?|(?<!oh )mans?|males?|gents?|gentlem[ae]ns?|(?:husband|hubby|boyfriend|bf|dad|father|uncle|brother|grandpa|grandfather|grandad|groom|dude|guy|bloke)s?",
        "Girls": "(?:girl|daughter|granddaughter|niece|(?:little|baby|kid) sister)s?",
        "Boys": "(?:boy|son|grandson|nephew|lad|(?:little|baby|kid) (?:brother|guy|man))s?",
        "Girls|Boys": "kid(?:do|die)?s?|child(?:s|rens?)?|little ones?|toddlers?|youth|juniors?",
        "Men;Women": "unisex",
    },
    "ToeStyle": {
        "Algonquin": "algonquin|split_toes?",
        "Almond": "almond",
        "Apron Toe": "apron",
        "Bicycle Toe": _toe("bicycle|bike"),
        "Bump Toe": _toe("bump"),
        "Capped Toe": _toe("cap|capped") + "|toe_caps?",
        "Center Seam": f"cent(?:er|re)_seam|seam{GAP}(?:cent(?:er|re)|middle)",
        "Closed Toe": _toe("closed?|enclosed|covered|hidden") + "|(?:covers?|hides?) (?:my|the) toes",
        "Medallion": "medallions?",
        "Moc Toe": _toe("mock?|moccasin"),
        "Open Toe": _toe("open|exposed")
        + "|toes (?:out|showing|free|to show|to breathe)|show (?:off )?my (?:toes|pedicure)",
        "Peep Toe": "peeps?(?:_toe[ds]?)?|peek_a_boo|peek(?:s|ing)?",
        "Pointed Toe": _toe("point|sharp")
        + "|point(?:y|ed|ier|ey)(?:_toe[ds]?)?|(?:to|in) a (?:sharp )?point",
        "Round Toe": _toe("round|curved")
        + r"|rounde[dr](?:_toe[ds]?)?|(?<!another )round(?! (?:the|my|a)\b)",
        "Snip Toe": "snip",
        "Snub Toe": "snub",
        "Square Toe": _toe("sq|square|boxy|blunt") + "|square[dr]?(?! one)",
        "Wide Toe Box": f"(?:wide|wider|roomy|roomier|big)(?: in the)?_toe(?:_box|s)?|toe_box(?:{GAP}(?:wide|roomy|narrow|tight|small))?|{TOE}{GAP}(?:wide|roomy)|(?:room|space){GAP}toes",
        "Wingtip": "wing_tips?",
    },
}
# These name a heel's height only as a whole wish: "lower", but not "lower on the ankle".
ALONE = {LOW: "low|lower", HIGH: "high|higher|steep|taller"}
HIGHER, LOWER = "higher|taller|longer", "lower|shorter|smaller|flatter"

# A heel's labels, each with the inches from which it starts.
INCHES = {
    "Flat": 0,
    "Under 1in|Low": 0.1,
    "1in - 1 3/4in|Low": 1,
    "2in - 2 3/4in|Medium": 2,
    "3in - 3 3/4in|High": 3,
    "4in - 4 3/4in|High": 4,
    "5in & over|High": 5,
}

HEIGHTS = ["Flat", *LOW.split("|"), "2in - 2 3/4in", "Medium", *HIGH.split("|")]  # rising, in either data

# Words that are corrected when nearly spelled, and words that only look so.
SPELLINGS = (
    "ankle round square almond toggle bungee closed sandals slippers sneakers trainers loafers oxfords "
    "velcro zipper buckle pointed wingtip slingback stiletto womens childrens elastic medallion"
).split()
NOT_TYPOS = (
    "speakers close closet closer closure closures squad squat tongue bunger angle slippery slipped "
    "slimmer bucket painted printed plastic training trainee pointer loaders"
).split()

ASPECTS = {  # what "any ... will do" can name
    "HeelHeight": "heels?|height",
    "ToeStyle": "toes?",
    "Closure": "closure|fastening",
    "Gender": "gender",
    "SubCategory": "style",
}
LOOKS = {  # a wish for one of a kind replaces an earlier one
    "colou?r": "(?:black|white|gr[ae]y|brown|red|blue|green|yellow|pink|purple|orange|gold|silver|tan|beige|navy|ivory|cream|taupe|teal|bronze|burgundy|nude|maroon)",
    "material": "(?:leather|suede|canvas|mesh|rubber|plastic|satin|wool|velvet|denim|nylon|nubuck)",
}
PLACES = {"first": 0, "second": 1, "third": 2, "fourth": 3, "fifth": 4, "middle": 2, "last": -1}
ITEM = rf"(?:{'|'.join(PLACES)}|[1-9](?:st|nd|rd|th)|(?:number|#) [1-9]|same)(?! (?:grade|thought|time|year|week|birthday))"

NUMBERS = dict(zip(("zero", "one", "two", "three", "four", "five", "six", "seven"), "01234567", strict=True))
NUMBER = r"(\d+(?:\.\d+)?)"
HEIGHT = (
    r"(?:heels? (?:\w+ )??)?(?:(?:(under|below|(?:less|lower) than|at most|up to|max|no more than|no higher than|nothing over)|(over|above|(?:more|higher|taller) than|at least)) )?"
    rf"(?:between )?{NUMBER}(?: (?:and|to|or) {NUMBER}| {NUMBER})? (inch(?:es)?|in(?= heel)|cm)(?: (?:of )?(?:high )?heel\w*)?(?:( \+| or more| or higher| or taller| minimum| min\b| and up| plus)|( or less| or lower| or under| max\w*| tops))?"
)
