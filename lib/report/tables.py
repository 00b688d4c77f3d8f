"""Headings and formats of the papers' tables, for `page.show`."""

METHOD = {"method": ("method", "")}
EXCESS = {"excess": ("mean cost above α ↓", ".3f")}

ZAPPOS = {
    **METHOD,
    "catalogue": ("catalogue", ""),
    "ni": ("NI ↓", ".1f"),
    "nv": ("NV ↓", ".1f"),
    **{f"sr{turns}": (f"SR@{turns} ↑", ".0%") for turns in (10, 20, 30)},
}

ZAPPOS_CHANGES = {
    "method": ("difference", ""),
    **{f"sr{turns}": (f"SR@{turns} ↑", ".1%") for turns in (10, 20, 30)},
    "ni": ("NI ↓", ".2f"),
    "nv": ("NV ↓", ".2f"),
}

REJECTIONS = {
    **METHOD,
    "auc": ("AUC ↑", ".3f"),
    "recall": ("violations rejected ↑", ".0%"),
    "false_alarms": ("harmless shoes rejected ↓", ".0%"),
}
BRIER = {"brier": ("Brier score ↓", ".3f")}

TRIALS = {
    "case": ("what is varied", ""),
    "policy_rate": ("η1", "g"),
    "trust_radius": ("trust region", "g"),
    "credit": ("credit", ""),
    "rl": ("RL", ".1f"),
    "rl_naive": ("RL + Naive", ".1f"),
    "rcr": ("RCR", ".1f"),
}

YELP = {
    **METHOD,
    **{f"test_bleu{n}": (f"test-BLEU-{n} ↑", ".3f") for n in (2, 3, 4, 5)},
    **{f"self_bleu{n}": (f"self-BLEU-{n} ↓", ".3f") for n in (2, 3, 4)},
    "vr": ("VR ↓", ".1%"),
}

VARIETY = {
    **METHOD,
    "vr_constraint": ("VR by the constraint", ".1%"),
    "length": ("words", ".1f"),
    **{f"distinct{n}": (f"distinct {n}-grams", ".1%") for n in (1, 2, 3)},
    "repeated": ("duplicates", ".1%"),
    "copied": ("copied from training", ".1%"),
}

BLEU_4 = {name: YELP[name] for name in ("test_bleu4", "self_bleu4")}
TRADE_OFF = {"vr": YELP["vr"], **BLEU_4, "repeated": VARIETY["repeated"]}

RATERS = {
    "classifier": ("classifier", ""),
    "on": ("scored on", ""),
    "sentences": ("sentences", ",.0f"),
    **{name: (name.replace("_", " "), ".1%") for name in ("accuracy", "recall", "false_alarms")},
}

LATENT = {
    "kl": ("KL, in nats", ".1f"),
    "active_units": ("active coordinates", ".0f"),
    "units": ("all coordinates", ".0f"),
    "own_z": ("loss from its own z", ".1f"),
    "other_z": ("from another's z", ".1f"),
}

IMDP = {
    "instance": ("instance", ""),
    **METHOD,
    "score": ("score", ".1%"),
    "bound": ("bound", ".1%"),
    "status": ("status", ""),
    "seconds": ("seconds", ".2f"),
    "lower": ("conversion with no rules", ".3%"),
    "conversion": ("with these", ".3%"),
    "upper": ("the clairvoyant's", ".3%"),
}

COUNTS = {
    "log": ("log", ""),
    **{name: (name, ",.0f") for name in ("visitors", "views", "visitors with several views", "orders")},
    "nats": ("segments' lead in log-probability", ".2f"),
}

RECOVERY = {
    "visitors": ("visitors", ",.0f"),
    "shares": ("error in shares", ".1%"),
    "tastes": ("error in tastes", ".1%"),
    "conversion": ("relative error in conversion", "+.1%"),
    "gain_kept": ("gain kept", ".1%"),
}

MONTE_CARLO = {"method": ("rules", ""), "exact": ("exact", ".3%"), "simulated": ("simulated", ".3%")}

SLATES = {
    "static": ("Static's score", ".1%"),
    "best": ("local search's score", ".1%"),
    "lower": ("conversion with no rules", ".3%"),
    "static_conversion": ("with Static", ".3%"),
    "conversion": ("with local search", ".3%"),
    "upper": ("the clairvoyant's", ".3%"),
}

MARGINS = {
    "method": ("rules", ""),
    "margins": ("margins are", ""),
    "conversion": ("gain in conversion", "+.1%"),
    "margin": ("gain in margin", "+.1%"),
}

NEXT_CLICKS = {"model": ("customer model", ""), "nats": ("log-probability of a next click ↑", ".2f")}

SHOP_RULES = {
    "method": ("rules", ""),
    "hit_rate": ("hit rate at 5 ↑", ".1%"),
    "mrr": ("MRR ↑", ".3f"),
    "coverage": ("products covered", ",.0f"),
    "gain": ("gain, by the judge", "+.1%"),
}

JOINTLY = {**METHOD, "gain": ("gain, by its own model", "+.2%"), "judged": ("gain, by the judge", "+.2%")}

UNCERTAINTY = {
    "scored_on": ("scored on", ""),
    "static": ("Static", ".1%"),
    "best": ("local search", ".1%"),
    "lead": ("lead", ".1%"),
}
