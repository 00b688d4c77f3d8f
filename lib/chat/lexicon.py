"""What shoppers say, and the labels that it means. The patterns are model-written.

A pattern matches whole words of lower-case text without apostrophes or hyphens; `_` is an optional space.
Its only capturing group is `DENIAL`. Labels are those of UT-Zappos50K and of the drawn shoes.
"""

TOE, HEEL = "(?:toe[ds]?|front|tips?|nose)", "heel(?:s|ed)?"
AGAINST = "no[nt]?|never|nothing|neither|nowhere|hardly|without|except|avoid|hates?|cannot|(?:do|does|did|need|could|ca|wo|would|should|is|are|was|were|ai|must)nt|too|overly|less"
FILLER = r"be|to|so|as|that|all|at|very|quite|even|any|much|way|super|damn|darn|near|longer|\w+ly|look|feel|seem|go|come|sit|wrap|up|down|a?round|in|on|an?|the|my"
DENYING = f"(?:{AGAINST})(?: (?:{AGAINST}|{FILLER})){{0,4}}?"  # "isnt all that", "not be too"
DENIAL = f"({DENYING})"
WORD = rf" (?!(?:and|but|with|than|instead|{AGAINST})\b)\w+"  # one that starts no new wish
GAP = f"(?:(?:{WORD}){{0,4}}?|(?:{WORD}){{0,6}}? {DENIAL}) "
END = r"(?= *(?:$|[,.;!?])| (?:for|and|but|please|pls|thanks|though)\b)"  # of a phrase
BOTH = "|".join  # a quality can come before or after its noun


def _toe(shape: str) -> str:
    return BOTH(
        [
            f"(?:{shape})_{TOE}",
            f"(?:{shape}) (?:shaped?|off|at the|in(?: the)?) {TOE}",
            f"{TOE}{GAP}(?:{shape})",
        ]
    )


def _heel(height: str) -> str:
    return BOTH(
        [
            f"(?:{height})(?:{WORD})??_{HEEL}",
            f"(?:{height}){GAP}(?:of an?|of|in the|on the|at the) {HEEL}",
            rf"{HEEL}{GAP}(?:{height})(?! than \d)",
        ]
    )


def _alone(height: str) -> str:
    """Denied, a height needs no noun: "too high"."""
    other_noun = rf"(?: \w+){{0,2}} {HEEL}| (?:top|boot|quality|end|pric|maintenance|key)"
    return f"(?<!im )(?<!am ){DENIAL} (?:{height})(?!{other_noun})"


LOW_WORDS = "low|lower|short|shorter|small|smaller|little|slight|tiny|kitten|modest|bit"
MEDIUM_WORDS = "mid|medium|moderate|middling|average"
HIGH_WORDS = "(?:nice and )?high|hi|higher|tall|taller|big|serious height"
FLATS, HEELS = "Flats|Flat|Slipper Flats", "Heels|Heel|Slipper Heels"
LOW = "Under 1in|1in - 1 3/4in|Low"
HIGH = "3in - 3 3/4in|4in - 4 3/4in|5in & over|High"
WORDS = {
    "Category": {
        "Boots": "boot[sz]?|boot(?:ie|y)s?|wellies|wellingtons|galoshes|uggs",
        "Sandals": "sandals?|flip_flops?|thongs|slides|gladiators?|beach",
        "Slippers": "slippers?|(?:house|indoor|bedroom)_shoes?|(?:a?round|about|inside) the house|indoors?|at home|pa?jamas|pyjamas|pjs|lounging",
        "Shoes": "(?:regular|normal|ordinary|plain|standard|actual|everyday|basic|proper|just a?) ?(?:old )?shoes?",
    },
    "SubCategory": {
        "Ankle": f"ankle(?= boot)|ankle_(?:high|height|length|level)|(?:stops?|ends?|hits?|comes?|cut|up){GAP}ankles?|short(?= boot)",
        "Mid-Calf": f"mid_(?:calf|shin)|calf(?: length| high| height)?|half_way up{GAP}(?:leg|shin|calf)",
        "Knee High": "knee_highs?|knees?(?: length| height)?|tall(?= boot)",
        "Over the Knee": "(?:over|above|past|beyond|cover(?:s|ing)?) (?:the |my )?knees?|thighs?(?:_highs?)?|otk",
        "Boat Shoes": "(?:boat|deck|sailing|boating)_shoes?|top_siders?|sailing|boating|(?:sail)?boat|yacht",
        "Clogs and Mules": "clogs?|mules?",
        "Crib Shoes": "crib(?:_shoes?)?|newborn",
        "Firstwalker": f"first_walkers?|first(?:{GAP})steps|(?:learning|start(?:ed|ing)|beginning) to walk|started walking",
        "Prewalker": "pre_walkers?|(?:isnt|not|doesnt|cant) (?:yet )?walk(?:ing)? yet|still crawling",
        FLATS: "flats|ballet(?: flats?| shoes?| pumps?)?|ballerinas?(?: flats?)?",
        HEELS: f"heels(?!(?:{WORD}){{0,6}} {DENYING} (?:flat|{LOW_WORDS}|{MEDIUM_WORDS}|{HIGH_WORDS})\\b)|pumps?|stilettos?|court shoes?",
        "Loafers": "loafers?|moccasins?|mocs|driving shoes?",
        "Oxfords": "oxfords?|brogues?|derbys?|derbies",
        "Sneakers and Athletic Shoes|Athletic|Sneakers": "sneakers?|sneaks|trainers?|runners|kicks|tennies|(?:running|tennis|basketball|training|sports?|skate|walking|soccer|golf)(?: shoes?)?|athletic|sporty|gym|jog(?:s|ging)?|runs|\\dk|crossfit|work(?:ing)?_outs?|marathon|exercis(?:e|ing)|(?:high|hi)_tops?",
    },
    "HeelHeight": {
        "Flat": BOTH(
            [
                _heel("flat|flatter|zero"),
                f"no {HEEL}(?<!s)|without (?:an?|any) heel|flat|flatter|zero drop|heel_less",
            ]
        ),
        LOW: BOTH([_heel(LOW_WORDS), _alone("low")]),
        "2in - 2 3/4in|Medium": _heel(MEDIUM_WORDS),
        HIGH: BOTH(
            [_heel(HIGH_WORDS), _alone("high|tall"), f"(?:(?<=too )much |(?<=less ))(?:of an? )?{HEEL}"]
        ),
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
        "Lace up": "(?:shoe)?_laces|lace_ups?|lace(?= free)|laced|lacing|(?:that|which|to|they|you|can) lace|ties?|tied|tying|shoe_strings?",
        "Monk Strap": "monks?(?:_straps?)?",
        "Pull-on": f"(?:pulls?|tugs?|yanks?)(?:{WORD})??_ons?|pull tabs?",
        "Sling Back": f"sling_backs?|straps?{GAP}(?:behind|back of) (?:the |my )?{HEEL}|strap a?round the (?:back|heel)",
        "Slip-On": f"slips?_ons?|(?:slips?|slides?|steps?|kick|pop|throw)(?:{WORD}){{0,2}}? (?:on|in|into)|no fastenings?",
        "Snap": "snaps?|poppers?|press studs?",
        "Spat Strap": "spats?(?:_straps?)?",
        "T-Strap": "t_(?:straps?|bars?)",
        "Toggle": "toggles?",
        "Zipper": "zip(?:s|ped|pers?|pered|ups?)?",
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
        "Capped Toe": BOTH([_toe("cap|capped"), "toe_caps?"]),
        "Center Seam": f"cent(?:er|re)_seam|seam{GAP}(?:cent(?:er|re)|middle)",
        "Closed Toe": BOTH([_toe("closed?|enclosed|covered|hidden"), "(?:covers?|hides?) (?:my|the) toes"]),
        "Medallion": "medallions?",
        "Moc Toe": _toe("mock?|moccasin"),
        "Open Toe": BOTH(
            [
                _toe("open|exposed"),
                "toes (?:out|showing|free|to show|to breathe)|show (?:off )?my (?:toes|pedicure)",
            ]
        ),
        "Peep Toe": "peeps?(?:_toe[ds]?)?|peek_a_boo|peek(?:s|ing)?",
        "Pointed Toe": BOTH([_toe("point|sharp"), "point(?:y|ed|ier|ey)|(?:to|in) a (?:sharp )?point"]),
        "Round Toe": BOTH([_toe("round|curved"), "rounde[dr]|round(?! (?:the|my|a)\\b)"]),
        "Snip Toe": "snip",
        "Snub Toe": "snub",
        "Square Toe": BOTH([_toe("sq|square|boxy|blunt"), "square[dr]?"]),
        "Wide Toe Box": f"(?:wide|wider|roomy|roomier|big)(?: in the)?_toe(?:_box|s)?|toe_box(?: is(?: \\w+)? too (?:narrow|tight|small)|{GAP}(?:wide|roomy))?|{TOE}{GAP}(?:wide|roomy)|(?:room|space){GAP}toes",
        "Wingtip": "wing_tips?",
    },
}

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

TOPICS = {  # that people often speak of, and that a catalogue may have no attribute for
    "colour": "colou?r\\w*|(?:black|white|gr[ae]y|brown|red|blue|green|yellow|pink|purple|orange|gold|silver)(?:ish|er)?|tan|beige|navy|ivory|cream|taupe|darker|lighter|brighter",
    "material": "leather|suede|canvas|mesh|fur|furry|rubber|plastic|cork|patent|shin(?:y|ier)|matte|fabric|material\\w*",
    "pattern": "pattern\\w*|floral|flowers?|stripe[sd]?|prints?|tie dye\\w*|sparkl\\w+|glitter\\w*",
    "price": "price[sy]?|cheap\\w*|expensive|budget|sale|dollars?",
    "size": "sizes?",
}

# Cues, which hold for any catalogue. An idiom looks like a negation and is none.
IDIOM = "why not|(?:dont|wouldnt|do not) mind|not (?:sure|bad|only)|no (?:rush|idea|problem|more than|less than)|(?:cant|cannot|wont) (?:do|live|go) without|nothing but|cant (?:go wrong|resist|beat)|(?:cant get|not|isnt|arent) enough"
# Nor do these ask for what they name.
OTHER_SENSES = r"zip_code|square one|(?:another|next|last|all|year|time) round|(?:bucks|dollars|\d+) flat|flat (?:feet|footed|rate|fee|out|broke)|free (?:shipping|delivery|returns?)|(?:for|hands) free|oh (?:boy|man|snap)|(?:you|hey|hi|thanks) (?:guys|man|dude)|black tie|wide feet|high (?:arch\w*|quality)|(?:home|back) button|kicks? in"
NOT = (
    f"{AGAINST}|none|dislikes?"
    "|skip|swap|replace|scratch|remove|hide(?! (?:my|the) toes)|nix|cancel|pass on|quit|banned|ditch|drop|lose|forget|exclude|minus|enough|stop|fewer|(?:sick|tired|bored|rid) of|done with"
    "|(?:anything|everything|any \\w+) but|(?:other|rather) than|instead of|(?:apart|aside|away) from|besides|why (?:am|are|do|is)"
)
NOT_AFTER = (
    "no thanks?(?: you)?|no way|nah|nope|(?:are|is|look|looks|feel|feels)(?: so| just| really| such| way| pretty| kinda| totally)? (?:out|off the table|an? (?:\\w+ )?(?:no|pain|hassle|nightmare|problem|deal ?breaker|turn off)|hideous|gross|painful|tacky|silly|weird|dumb|useless|wrong|the worst|too \\w+|annoying|uncomfortable|terrible|horrible|bad|banned|ugly|awful|not \\w+)|arent \\w+|(?:kill|hurt|pinch|annoy|squish|wreck|bother)s?|drives? me \\w+|gives? me blisters|yuck|ew+|hard pass|never again"
    "|(?:leave|take|rule) (?:those|them|that|it) out|none of (?:those|them|that)|(?:hate|skip|avoid) (?:those|them|that|it)"
    "|(?:wont|dont|doesnt) (?:work|do|suit)(?= *(?:$|[,.;!?]|for me|me))|not for me|(?:not|isnt) (?:wanted|needed)|not my (?:thing|style)|free|no(?= *(?:$|[,.;!?]))"
)
SO = f"(?<!not )(?<!nt )(?<!not quite )so(?! (?:high|low|flat|pointy|pointed|round|square){END})"  # not of degree
BREAK = f"[,.;:!?+]|and|but|{SO}|just|only|lets|how about|what about|rather(?! than| not)|gimme|though|however|instead|because|(?<!think )(?<!said )(?<!say )i (?:want|need|prefer|like|love)|(?:show|give) me(?<!t show me)(?<!t give me)"
NUMBERS = dict(zip(("zero", "one", "two", "three", "four", "five", "six", "seven"), "01234567", strict=True))
NUMBER = r"(\d+(?:\.\d+)?)"
HEIGHT = (
    r"(?:(under|below|(?:less|lower) than|at most|up to|max|no more than|no higher than|nothing over)|(over|above|(?:more|higher|taller) than|at least))? ?"
    rf"(?:between )?{NUMBER}(?: (?:and|to|or) {NUMBER}| {NUMBER})? ?(inch(?:es)?|(?<=\d)in\b|in(?= heel)|cm)(?: (?:of )?(?:high )?heel\w*)?(?:( ?\+| or more| or higher| or taller| minimum| min\b| and up| plus)|( or less| or lower| or under| max\w*| tops))?"
)
CUES = {
    "idiom": f"{IDIOM}|{OTHER_SENSES.replace('_', ' ?')}",
    "not after": NOT_AFTER,
    "not": NOT,
    "break": BREAK,
    "with": "with",
    "for": "for",
    "subject": "(?<=the )(?:heel|toes?|straps?|front)",
}

# Labels of a catalogue of one's own. Small words are labels only after their attribute's name: "handle none".
YES, NO = {"yes", "y", "true", "t", "1", "1.0"}, {"no", "n", "false", "f", "0", "0.0"}
SMALL_WORDS = "yes no not none nothing without with and but or so for just only a i in on".split()

COMPLAINTS = {  # in plainer words. "Little" and "bit" would name a low heel.
    r"\ba (?:little bit|wee bit|little|bit|tad|touch) (?=too |less )": "",
    r"(?<!that)(?<!which) (is|are) a (?:little bit|little|bit|tad|touch) (?=(?:high|tall|low|flat|pointy)\b)": r" \1 too ",
    r"\b(is|are|way|much|bit) to (?=(?:high|tall|low|flat|pointy)\b)": r"\1 too ",
}
# These can mean a thing or its opposite, or nothing: "the heel cant be too high".
UNSURE = (
    r"(?:cant|cannot|can not|couldnt|could not|never)(?: ever| possibly)? (?:be|have|get|go)(?: \w+){0,2} too"
    r"|(?:is|are|its|theyre) never too|^never too|no such thing as|no \w+ (?:is|are|can be)(?: ever)? too|nothing(?:s| is)(?: ever)? too"
    r"|(?:dont|do not|wouldnt) (?:mind|care) (?:if|whether)(?: \w+){0,5} (?:too|not|isnt|arent)|with or without"
)
# Other things than a heel can be too high.
NO_HEEL = r"(?:boots?|shafts?|legs?|calf|calves|knees?|ankles?|arch(?:es)?|tops?|backs?|straps?|cut|prices?|costs?|sizes?)\b"
OTHER_HEIGHT = rf"\b{NO_HEEL}(?:{WORD})* {DENYING} (?:high|tall|low)\b|too (?:high|tall|low)(?: (?:on|up|for|at|in) (?:the|my))? {NO_HEEL}"
