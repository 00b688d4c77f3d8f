# Model-written lessons for the reader of typed comments. `python -m lib.chat.lessons` trains it on them.
#
# {name} is any line of that rule, and (a|b|) any of its parts. Words in brackets have a role:
# +[wanted], -[refused], >[too much of it] and ~[taken back]. All other words ask for nothing.
# The rule {sentence} is the file sentences.txt. Within brackets, _word is a filler and ^ starts another wish.

comment:
  - "{clause}"
  - "{clause} (.|!|?|please|pls|thanks|though|then|this time|for me|instead|if possible)"
  - "{opening} {clause}"
  - "{clause} {joint} {clause}"
  - "{clause} {joint} {clause}"
  - "({opening}|) {clause} {joint} {clause} {joint} {clause}"
  - "{description}"
  - "{description}"
  - "{description}"
  - "{chatter}"
  - "{sentence}"
  - "{sentence}"
  - "{sentence}"
  - "{sentence}"
  - "{sentence}"
  - "({opening}|) {sentence} (.|!|)"
  - "({clause} {joint} {sentence}|{sentence} (.|.|,) {clause})"
  - "{noise} +[{things}] {noise}"
  - "({unknown}|{small}|) +[{thing}] ({unknown}|{unknown} {unknown}|plz|style|footwear|type|dept|closure|)"
  - "({want}|{refusal}|{refusal}) (,|because|so|since|.|as) {noise} {noise}"
# Words that the reader does not know leave a term wanted.
noise: ["", "{small} {unknown}", "{small} {small} {unknown} {small}", "{small} {small}", "{unknown} {small} {small} {unknown}"]
small: [the, a, my, i, is, it, to, of, for, and, that, on, in, we, she, he, be, are, some, so, will, at, this, have, up, you, they]
clause: ["{want}", "{want}", "{want}", "{want}", "{refusal}", "{refusal}", "{contrast}", "{complaint}", "{mention}", "{retraction}", "{chatter}", "{likeness}"]
joint: [",", ",", ".", ".", ", and", ", but", but, and, ", so", ", just", "!", ";", ". also", ", oh and"]
opening: ["(ok|okay|hmm|um|well|yeah|yes|actually|honestly|oh|ugh|hi|hey|hello|sorry|also|and|but|now|so|great|nice|better|good|wait|right) (,|,|.|)", "(no|nope|nah|no no|not quite|not really|close) (,|.|!)", "(on second thought|come to think of it|you know what|changed my mind|i changed my mind|scratch that|one more thing|by the way|oh wait) (,|,|.|)"]

want:
  - "+[{things}]"
  - "+[{things}]"
  - "{asking} +[{things}]"
  - "{asking} +[{things}]"
  - "{asking} +[{things}]"
  - "+[{things}] {liked}"
  - "{they_should} be +[{qualities}]"
  - "{they_should} have +[{features}]"
  - "(with|with|w|in|add|keep|plus) +[{features}]"
  - "(in|do they come in|do you have these in|can i get it in|anything in|now in|make it|make them|go) +[{colours}]"
  - "(a bit|a little|slightly|much|even|go|can you go|make them|something|a touch|still) (+[{comparative}]|more +[{quality}]|+[(lower|higher)])"
  - "({asking}|) (something|ones|shoes|a pair|anything|the kind) (that|which|you can|i can|to|) +[{doing}]"
  - "(the|keep the|make the|i want the|i like my|) +[{part} (_should _be|_has _to _be|_must _be|_needs _to _be|_is|_could _be|) ({degree}|) {shape}]"
  - "+[{height}]"
  - "(can i get|i want|id like|a bit|even|) (more +[heel]|+[taller]|+[taller] than these) (than that|)"
  - "+[{kind}] for +[(guys|men|women|ladies|kids|girls|boys)]"
  - "({asking}|) +[{height}]"
  - "(for|its for|theyre for|shopping for|buying for|a gift for|a present for|something for|these are for) (my|my|a|our|my little|my {number} year old|an {number} year old) +[{person}]"
  - "({asking}|) +[{things}] for (my|a|the|) +[{person}]"
  - "(my|our) ({number} year old|little|) +[{person}] (needs|wants|would like|would love|loves|likes|prefers|has outgrown her|is after) (+[{things}]|a new pair|new ones|something new)"
  - "my +[{person}] (is turning {number}|starts school soon|has a birthday|is {number})"
  - "(im|i am) a +[{person}] (looking for +[{things}]|)"
  - "my +[{person}] (hates|cant wear|doesnt like|cant do|wont wear) -[{things}]"
  - "({asking}|) (something|shoes|ones|anything) (for|to wear for|good for|for the|to wear to the|i can go) +[{use}]"
  - "(cant do without|cant live without|cant go wrong with|wouldnt mind|dont mind|why not|nothing but|cant resist|cant get enough|not enough|why arent you showing me|still havent bought|cant beat|never had enough|i miss) (any|some|a|) +[{things}]"
  - "(not|theyre not|these arent|it isnt|still not) (quite|nearly|) +[({quality}|high|low|tall|pointy)] enough (on these +[{kind}]|)"
  - "(the +[{part} _isnt {shape}]|i dont think the +[{part} _is {shape}]|not a +[{shape} _enough {part}]|not enough +[room _for _my toes]) (enough|)"
  - "+[{quality}] enough for (work|the +[{use}]|a party)"
  - "+[{things}] (too|as well|only|yes|it is|again)"
  - "{source} {says} (i need|i should get|to get|i should try|to wear|i must wear|to try|i have to wear|id look good in|to buy|) +[{things}]"
asking: [i want, i need, id like, i would like, show me, can i see, can you show me, got any, do you have, have you got, do you carry, any, looking for, im looking for, im after, i prefer, id prefer, id rather have, give me, gimme, how about, what about, lets try, lets see, lets do, lets go with, try, maybe, just, only, i like, i love, i really want, need, want, find me, can we switch to, switch to, go back to, back to, make it, make that, change it to, i said, i meant, it has to be, must be, im thinking, i was hoping for, time for, im into, more, more of a, something, something with, anything with, ones with, something like, i guess, preferably, ideally, definitely, still want, stick with, where are the, ive been meaning to try, id kill for, i basically live in, im in the mood for, could i get, are there any, is there one with, take me to the, feel like wearing, i do want, keep them, but with, i want some new, i need new]
liked: [would be (nice|great|good|perfect|best|better|ideal|cute|fine|lovely), (is|are) (what i want|a must|fine|good|great|better|ok|best|my thing|what im after|easier), would do, sounds good, if you have (them|any), (section|department|range|selection|style|kind of thing|vibe), is all i need, would make life easier, work (too|best|for me)]
they_should: ["(it|they) (should|must|has to|have to|needs to|need to|gotta|could)", "(i want|id like|i need) (it|them) to", "(should|must|has to|needs to|can they)"]

refusal:
  - "{denying} -[{refused}]"
  - "{denying} -[{refused}]"
  - "{denying} -[{refused}]"
  - "(no|not|without) -[{refused}]"
  - "no -[{feature}] no -[{feature}]"
  - "neither -[{thing}] nor -[{thing}]"
  - "-[{refused}] {disliked}"
  - "-[{refused}] {disliked}"
  - "-[{thing}] (?|,|:|.) (no|no thanks|nah|nope|no way|yuck|never again|hard pass|not for me|hate those|absolutely not|definitely not) (.|)"
  - "-[{thing}] (always|) (break|fall off|hurt|annoy) (me|) (, leave those out|so none of those|so no)"
  - "(not|nothing|dont want anything|not too|nothing too|not so|not that|less|a bit less|something less|dont make them|they cant be|it shouldnt be|must not be|not as|not overly) -[({quality}|{quality}|high|low|flat|pointy)]"
  - "(the|) -[{part} (_isnt|_is _not|_arent|_shouldnt _be|_cant _be|_must _not _be|_not|_doesnt _look) (_too|_so|_all _that|_very||) {shape} (_or {shape}||)]"
  - "the -[({part}|heel|{unknown}) (_isnt|_is _not|_arent) ({colour}|{shape}|high|{fastening})]"
  - "i dont want the -[{part} (_too|_so|) {shape}]"
  - "(the|) -[(heel _cant _be|heel _shouldnt _be) (higher than|over|more than) {number} inches]"
  - "(the|) -[(strap|seam) (_isnt|_doesnt _go|_is _not) (around _the ankle|behind _the heel|in _the middle)]"
  - "(dont want to|i cant|no need to|hate having to) -[{doing}]"
  - "({asking}|) +[{kind}] that (dont|arent|do not|wont) -[({doing}|{quality})]"
  - "not for -[{person}]"
  - "i (already|) (own|have) too many -[{kind}]"
  - "too (cold|warm|hot|old) for -[{kind}]"
denying: ["no", "no", not, no more, without, nothing with, none with, i dont want, dont want, i do not want, i dont like, dont like, i hate, hate, avoid, skip the, lose the, drop the, ditch the, forget the, forget, scrap the, remove the, get rid of the, enough with the, sick of, tired of, im done with, anything but, everything except, anything other than, except, apart from, please no, stop showing me, dont show me, why am i seeing, why are you showing me, i cant wear, cant walk in, cant do, i cant stand, not a fan of, not keen on, im not into, never, i never wear, fewer, id rather not have, definitely no, absolutely no, i said no, i dont think i want, exclude, leave out the, none of the, i wouldnt be caught dead in, stay away from, steer clear of, i dont do, but no, just no, just not, as long as theyre not, it cant have, shouldnt have, not allowed, not looking for, nothing that has, minus the, i really dont want, still no, no need for]
disliked: ["(are|is) (out|a no|a dealbreaker|hideous|ugly|awful|a pain|a hassle|annoying|uncomfortable|not for me|not my thing|not my style|a nightmare|off the table|a no go|tacky|not allowed|banned|not an option)", "(arent|isnt) (my thing|for me|my style|allowed|what i want|practical)", "(kill|hurt|pinch|kills|hurts|wreck) my (feet|toes|back)", "(give|gives) me blisters", "(wont|dont|doesnt) (work|do|suit me)", "(drive|drives) me (mad|crazy|nuts)", "(look|looks) (silly|cheap|awful|weird)", free, "(ugh|yuck)"]
refused: ["{thing}", "{thing}", "{thing}", "{thing} (_or|_or|_nor|_and) ^{thing}", "{thing} _, ^{thing} _or ^{thing}", "({colour}|{colour}|{quality})", "(_a|_any|) heel", "{height}"]

contrast:
  - "({asking}|) +[{things}] (, not|not|but not|and not|instead of|rather than|, no|but no|without|without the|with no|other than|and no|over|, never|but nothing|minus the|except) -[{refused}]"
  - "({asking}|) +[{things}] (, not|not|but not|instead of|rather than|, no|but no|without) -[{refused}]"
  - "(whoa|wow|no|nope|hmm|) (thats|) (too much|too high|not that) (,|.|!) +[(lower|shorter heel|higher|lower heel|higher heel|smaller heel)]"
  - "not (a|) -[{kind}] but (a|) +[({kind}|heel)]"
  - "(not|no|instead of|rather than|no more|forget the) -[{thing}] (,|, but|but|, just|.) ({asking}|) +[{things}]"
  - "(swap|replace|change|switch|trade) the -[{thing}] (for|with|to) +[{thing}]"
  - "+[{thing}] yes , -[{thing}] no"
  - "+[{height}] (not|, not|but not) too -[(high|low|tall)]"
  - "+[{part} _is {shape}] not -[{shape}]"
  - "+[{kind}] no -[heel]"
  - "+[{thing}] (but|) no -[{thing}]"
  - "(anything|everything|any shoe) (but|except|other than) -[{refused}]"
  - "any +[{thing}] (but|except|other than) -[{thing}]"
  - "+[{kind}] that dont (hurt|pinch|rub) my (feet|little toe|toes)"
  - "i dont think the +[(heel _is high|{part} _is {shape})] enough"
  - "(i like|i prefer|id take) +[{thing}] (better than|more than|to|over) {thing}"

complaint:
  - "(too|way too|still too|a bit too|theyre too|these are too|those are too|thats too|far too|a little too|they look too|these are all too|much too) >[({quality}|{quality}|{colour}|high|high|low|tall|flat|pointy)] (for me|||on these +[{kind}])"
  - "(the|these|those|) >[{part} (_is|_are|_looks|_is _still) (_way|_a _bit|_a _little|_much|||) _too {shape}] (for me|||on these +[{kind}])"
  - "(the|these) >[heel (_is|_are) (_way|_a _bit|) _too (high|low|tall|flat)] (on these +[{kind}]|)"
  - "(too much|too many|less|less of a|not so much) >[(heel|{feature})]"
  - "(make the >[heel _less high]|less >[high]|not (as|so) >[high]|too >[high] or too >[low])"
  - "(these|those|the) ({quality}|{kind}|) {kind} are too >[({quality}|high|tall)]"
  - "{kind} are too >[(high|flat|low)]"
  - "a >[{number} inch heel] is too >[(high|low)]"
  - "the +[toe box _is _too (narrow|tight|small)]"
  - "the >[(toe box _is _too wide|heel _is _a (_bit|_little|_touch|_tad) (high|low|tall))]"

mention:
  - "{owning} {owned} (already|at home|||)"
  - "{owning} {owned} (,|, so|and|, now|but|.) {want}"
  - "{owning} {owned} (,|, so|and|, now|but|.) {want}"
  - "(my|the) (old|current|last|usual|other) {owned} (are worn out|fell apart|were fine|are dead|had {feature}|were {colour}|broke|are {colour})"
  - "{source} (has|wears|owns|bought|got|swears by|loves her|was wearing) {owned} (but|, but|and) {want}"
  - "{source} {says} {owned} (are in|are best|would be good|are out of style) (, but|but) {want}"
  - "(+[{comparative}]|more +[{quality}]|less -[{quality}]|+[(lower|higher)]|+[{thing} _that _are {comparative}]) than (these|those|that|the last ones|my {owned}|the {owned}|{kind}|what you showed)"
  - "as +[{quality}] as (my|a|) {kind}"
  - "(+[{things}]|something) to (go with|match|wear with|replace) my ({colour}|old|) (dress|suit|jeans|bag|coat|skirt|{kind})"
  - "(these|those|they) (are|look like|are all|are just) {owned} (,|.|, but) {want}"
  - "unlike my {owned} , {want}"
owning: [i already have, i have, ive got, i own, i already own, ive already got, already have, i just bought, i bought, i have plenty of, i have enough, i usually wear, i used to wear, i normally wear, im wearing, last year i got, she already has, he already has, he has, my closet is full of, i had, i tried, i returned the, i wore]
owned: ["{thing}", "{kind}", "{kind}", "{colour} {kind}", "a pair of {kind}", "{kind} and {kind}", "{kind} with {feature}"]
source: ["my {person}", "my {person}", "my (doctor|friend|boss|podiatrist|coach|physio|stylist|colleague)", "the (dress code|doctor|school|invitation|website)", everyone]
says: [says, said, thinks, told me, suggested, recommends, insists, reckons, keeps saying, wants me]

retraction:
  - "(never mind|nevermind|forget about|forget what i said about|i dont care about|dont care about|dont worry about|ignore|ignore what i said about|im not fussy about|im flexible on|i take back|no preference on|undo|cancel) (the|the|) ~[{withdrawn}] (after all|anymore|thing|bit|requirement|part|||)"
  - "(the|) ~[{withdrawn}] (doesnt matter|dont matter|does not matter|isnt important|is not important|is optional|arent a must|isnt a must|isnt essential|can be anything|or not|is not required|not needed) (after all|anymore|really|||)"
  - "(it|they|) (doesnt|dont|does not) (have to|need to) (be ~[{qualities}]|be ~[{kind}]|have ~[{feature}]) (after all|anymore||)"
  - "(any|whatever) ~[{aspect}] (is fine|will do|works|is ok|)"
  - "i dont (really|) need (the|a|) ~[{thing}] (after all|anymore|)"
  - "(with or without|i dont mind if it has|dont care if theyre) ~[{thing}]"
  - "~[{thing}] (is|are) (fine|ok|okay|allowed) (after all|too actually)"
withdrawn: ["{aspect}", "{aspect}", "{thing}", "{colour}"]
aspect: [colour, color, heel, heel height, height, toe, toe shape, closure, fastening, material, gender, pattern, toe style, style]

likeness:
  - "(more|something|something more|ones|i want something|a bit more|show me more||) (like|like|similar to|closer to) (the|) +[{item}] (one|pair|shoe||)"
  - "(i like|i love|love|i prefer) (the|) +[{item}] (one|pair|) (best|||)"
  - "(the|) +[{item}] (one|pair|) (is nice|is close|looks good|is the best|is great|is almost it)"
  - "(the|like the|) +[({item}|same|same)] (one|pair|style|thing|||) (but|only|, but|, just|) (in +[{colours}]|with +[{features}]|+[{comparative}]|without the -[{feature}]|+[{qualities}]|+[(lower|higher)])"
  - "(not|nothing|less) like (the|) -[{item}] (one|pair|)"
  - "(i dont like|i hate|not) the -[{item}] (one|pair|)"
item: [first, second, third, fourth, fifth, last, 2nd, 3rd, 1st, 4th, "number {number}", "# {number}", middle]

# How one shoe differs from another, with no subject
description:
  - "{predicate}"
  - "{predicate}"
  - "{predicate} (and|, and|,|but) {predicate}"
  - "{predicate} (and|, and|,|but|) {predicate}"
  - "{predicate} , {predicate} (, and|and) {predicate}"
  - "(is|are|look|looks) (identical|the same|a good match|similar|very similar|perfect|a match|exactly right|the same shoe) (to the (image|picture|one) (you suggested|shown)|||)"
predicate:
  - "(is|are|is|are|) {state} {addition}"
  - "(is|are|is|are) {state} {addition}"
  - "(is|are) {state} (and|,|, and|but) {state} {addition}"
  - "(is|are) {state} (, not|, not|not|and not|instead of|rather than|, and not) -[({colours}|{colours}|{qualities}|{thing})] {addition}"
  - "(has|have|has|have) {having} {addition}"
  - "(has|have) -[{part} _without {trim}]"
  - "(has|have) {having} (and|,|, and) {having}"
  - "(has|have) +[{features}] (, not|instead of|not|rather than) -[({features}|{colours})]"
  - "(lacks|lack|does not have|do not have|doesnt have|dont have|has no|have no|is without|is missing) (any|a|the|as much|) -[({features}|{colour}|heel)]"
  - "(is not|are not|isnt|arent) (as|so|) -[{qualities}]"
  - "(the|) +[{part} (_is|_are) ({comparative}|{colour}|_more {quality})]"
  - "the -[{part} (_is|_are) _less {quality}]"
  - "(is|are|) +[{thing}] {addition}"
  - "(look like|looks like|is more like|are more like|is more of|resembles) +[{thing}]"
  - "(covers|shows|cover|exposes) (more +[_of _the {part}]|less -[_of _the {part}])"
state: ["+[{qualities}]", "+[{qualities}]", "+[{colours}]", "+[{colours}] (in color|in colour|colored|in hue|in the same style|||)", "+[{comparative}]", "+[{comparative} (_on|_at|_in) (_the|) {part}]", "more +[{quality}]", "less -[{quality}]", "+[{thing}]", "(a|an|in|made of) +[{qualities}] (color|material|shoe|style|)"]
having: ["+[{features}]", "+[{features}]", "+[{features}]", "no -[({feature}|heel)]", "(less|fewer) -[({feature}|{colour})]", "more +[({feature}|{colour})]", "(a|) less -[{quality} {part}]", "a more +[{quality} {part}]"]
addition: ["", "", "", "", "(with|, with|with|and) {having}", "with {having} (and|, and) {having}", "(without|with no|, with no|and no) (a|) -[{features}]", "with +[{colours}]"]

things: ["{thing}", "{thing}", "{thing}", "{thing}", "{qualities}", "{thing} (_with|_with|_and|_,|_w) ^{features}", "{thing} (_or|_and|_,) ^{thing}", "{kind} (_that|_which) ^{doing}", "{thing} _in ^{colours}", "{thing} _with (_a|) ^{height}"]
thing: ["(_a|_some|_the|_a _pair _of||||) {kind}", "(_a|_some|||) {quality} ^{kind}", "(_a||) {qualities} (^{kind}|_shoes|_ones|_shoe|_pair)", "{feature}", "{feature}", "{wearers} ^{kind}", "{wearers} (_shoes|_ones|_section|_styles|)", "{unknown}"]
features: ["{feature}", "{feature}", "{feature} (_and|_,|_and) ^{feature}"]
feature:
  - "(_a|_an|_the|||) {fastening} (_closure|_fastening|||)"
  - "(_a|_an||) {toe}"
  - "(_a||) {trim}"
  - "(_a||) ({colour}|{colour} _and {colour}|{quality}|{place}) ({trim}|{trim}|{fastening})"
  - "(_a|_a|) ({degree}|||) ({shape}|{comparative}|{comparative}|{colour}|{material}) {part}"
  - "(_a|) ({colour}|) {trim} (_on|_at|_along|_across|_around|_in|_over) (_the|_the|) {part}"
  - "(_a|) {shape} (_,|) {shape} {part}"
  - "(_just|) (two|three|four|multiple|double) (straps|buckles|stripes|eyelets|{unknown})"
  - "(_a|) ({colour}|{comparative}|{unknown}|) {unknown} {trim}"
  - "(_a|) ({unknown}|{colour}) ({unknown}|{place}|{part}) ({trim}|{unknown})"
  - "(_a|) {height}"
qualities: ["{quality}", "{quality}", "({degree}|) {quality}", "{colours} ^{material}", "{quality} ^{colours}", "{quality} (_and|_,) ^{quality}", "{quality} ^{colour} ^{material}"]
quality: ["{style}", "{style}", "{material}", "{colour}", "{labelled}", "{pattern}"]
colours: ["{colour}", "{colour}", "{colour}", "{colour} (_and|_and|_or|_,) ^{colour}", "{colour} _, ^{colour} (_, _and|_and) ^{colour}"]
colour: ["{hue}", "{hue}", "{hue}", "(dark|light|bright|pale|deep|darker|lighter|hot|solid|navy|olive|reddish|metallic|neon|medium) {hue}", "(_all|_mostly|_a) {hue}"]
degree: [_partly, _mostly, _very, _really, _slightly, _quite, _a _bit, _super, _much, _more, _nice _and, _totally, _completely, _fairly, _somewhat]
height:
  - "(high|low|higher|lower|tall|short|small|medium|mid|flat|kitten|taller|shorter|little|moderate|sky high|modest) (heel|heels|heel|heeled|heel height)"
  - "(_about|_around|under|over|at least|up to|less than|no more than|||) {number} (inch|inches|in|cm) (heel|heels|_of heel|) (or more|or less|max|||||)"
  - "heel (_of|_about|under|below|over|between {number} and|_around) {number} (inches|inch|cm)"
  - "(lower|higher|flatter|flat|low|high)"
number: ["1", "2", "3", "4", "5", "2.5", "1.5", "6", "8"]

kind: [boots, boots, boot, booties, sandals, sandal, flip flops, slides, slippers, sneakers, sneaker, trainers, running shoes, tennis shoes, athletic shoes, high tops, loafers, loafer, moccasins, oxfords, brogues, flats, ballet flats, heels, pumps, stilettos, clogs, mules, boat shoes, ankle ^boots, knee high ^boots, mid calf ^boots, over the knee ^boots, slip ons, lace ups, slingbacks, wingtips, wedges, platforms, cowboy boots, rain boots, mary janes, espadrilles, hiking boots, regular shoes, first walkers, peep toes]
wearers: [mens, womens, ladies, girls, boys, kids, childrens, men, women, unisex]
person: [wife, wife, husband, son, daughter, mom, mum, dad, sister, brother, girlfriend, boyfriend, grandma, grandson, niece, nephew, mother, father, boy, girl, man, woman, guy, lady, kids, toddler, aunt]
fastening: [laces, laces, lace up, lacing, zip, zipper, zippers, zips, side zip, buckle, buckles, velcro, hook and loop, ankle strap, ankle straps, t strap, elastic, elastic panels, toggle, snaps, buttons, bungee laces, sling back, monk strap, slip on, pull on]
toe: ["(open|closed|round|pointed|pointy|square|peep|almond|cap|moc|rounder|pointier|snip) (toe|toes|toe|front)", wide toe box]
labelled: [pointy, pointed, round, rounded, square, open toed, closed toe, high heeled, low heeled, flat, lace up, slip on, pull on, knee high, ankle high, mid calf, over the knee, athletic, sporty, zippered, buckled, laced, peep toe]
doing: [zip up, zips up, lace up, tie, ties, buckle, slip on, _just slip on, pull on, step into, come up _to _the (knee|ankle), go over _the knee, stop _at _the ankle, wrap around _the ankle, cover _my toes, show _my toes, come _to _a point, sparkle, shine]
use: [gym, running, jogging, working out, beach, hiking, tennis, sailing, basketball, wedding, office, rain, snow, winter]
part: [heel, heel, heel, heels, toe, toe, toes, sole, sole, soles, strap, straps, shaft, front, back, top, side, sides, ankle, tongue, platform, upper, lining, vamp, base, bottom, tip, uppers, inside, outside, body, foot, profile, cuff, opening, tread]
shape: ["{unknown}", boxy, high, high, low, low, flat, tall, thick, thin, chunky, wide, narrow, round, pointy, pointed, square, open, closed, slim, short, curved, stacked, wedge, block, rugged, higher, lower, plain, covered]
place: [top, side, toe, back, front, ankle, heel, small, large, big, thin, thick, contrasting, decorative, matching, different]
trim: [stud, jewel, skull, eyelets, ruffle, heart, star, straps, strap, bow, bows, stripes, stripe, accents, accent, trim, studs, fringe, fur, fur lining, sequins, rhinestones, stitching, logo, pattern, print, design, flowers, flower, beads, tassels, chain, cutouts, embellishment, details, detailing, edging, band, panels, dots, polka dots, hardware, ruffles, perforations, cuffs, holes, texture, decoration, platform, wedge, glitter, coverage]
hue: [clear, violet, mint, khaki, coral, lilac, peach, black, black, white, brown, brown, red, blue, green, pink, purple, gray, grey, tan, beige, navy, gold, silver, yellow, orange, taupe, teal, cream, bronze, burgundy, nude, maroon, copper, turquoise, ivory, "{unknown}"]
material: [leather, leather, suede, suede, canvas, mesh, rubber, patent, patent leather, satin, wool, fabric, cork, plastic, velvet, denim, nylon, snakeskin, faux fur, nubuck, wooden, knit, "{unknown}"]
pattern: [floral, striped, plaid, leopard print, zebra print, animal print, patterned, printed, quilted, woven, studded, multicolored, multi colored, two tone, camo, textured, checkered, beaded, "{unknown} (print|patterned)"]
style: [strapless, backless, sturdy, clean, embellished, glittery, shiny, shiny, matte, sparkly, glossy, casual, dressy, formal, elegant, plain, simple, colorful, colourful, strappy, chunky, sleek, slouchy, feminine, masculine, rugged, classic, fancy, bright, dark, furry, fuzzy, western, soft, bulky, clunky, flashy, cute, ornate, open, enclosed, solid, metallic, vintage, modern, boring, "{unknown}", "{unknown}"]
comparative: [darker, darker, lighter, shinier, shinier, brighter, thicker, thinner, chunkier, slimmer, wider, narrower, taller, shorter, higher, lower, flatter, pointier, rounder, plainer, simpler, dressier, sportier, sleeker, softer, paler, curvier, longer, smaller, bigger, fancier, "{unknown}er", "{unknown}ier"]
unknown: ["(bl|cr|m|st|v|gl|z|t)(a|o|ui|e)(nt|b|sk|m|ll)(|y|ed|s|ish|ic|on|e|al|ing)"]

chatter:
  - "(hi|hello|hey there|good morning|thanks|thank you|ok|bye|lol|hmm|yes|no|love it|perfect|nice|not sure|close but not quite|none of these|these are ugly|show me more|surprise me|keep going|what else|getting closer|those are nice|thats better|not bad|oh man|oh boy|hey guys|back to square one|another round|good start|almost there|i like these|anything else|more options|help)"
  - "(cheaper|too expensive|under {number} dollars|my budget is {number} bucks (flat|)|anything on sale|keep the price low|the price is too high|high quality|high end stuff|is there a discount code|money no object|something cheap)"
  - "(size {number}|im a size {number}|do they run small|need a half size up|do you have my size|i have (wide|flat|big) feet|i have high arches|something comfortable|comfy|good arch support|must be comfortable|im on my feet all day|(that|they) (wont|dont) hurt my (feet|little toe))"
  - "(how long is delivery|whats your return policy|do you ship to my zip code|free shipping|are you a bot|are you open on sundays|whats the point of this|what do you (have|recommend)|can you help me|is it in stock)"
  - "(its|theyre|this is|i need them) for (work|a trip|school|my birthday|next week|everyday|a party|a date|my new job|a holiday)"
  - "(i have a|ive got a|going to a|off to a) (party|trip|interview|new job|meeting|date|{unknown}) (next week|soon|on saturday|tomorrow|)"
  - "(i walk a lot|i keep tripping|my knees are bad|it gets cold here|my feet hurt|i cant bend down|im quite tall|im short|im lazy|i drive a lot|my back is bad|summer is coming|winters coming|i hate shopping|he cant decide|shes picky)"
  - "(the heel (cant|can never|couldnt) be too (high|low) (for me|)|no heel is too high|i dont want a heel that isnt high|it cant be too {style} for me)"
  - "the (heel|toe) is (high|low|round) enough"
  - "the (price|size|cost) is too (high|low|big|small)"
