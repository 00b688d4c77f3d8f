import gzip
import sys

import numpy as np
import pandas as pd
import pytest

from lib import cli
from lib.errors import InputError
from lib.shop.columns import Layout
from lib.shop.customers import Customers, Traffic
from lib.shop.recommend import recommend
from lib.shop.simulation import browse, invent_shop, simulate

NAMES = np.array(["007", "NA", "=1+1", "7", "café, noir", "-5"])
ETA = np.array([[0.0, -1, -1.5, -5, -5, -5], [-5, -5, -5, -1.5, -1, 0]]) - 4
TRUTH = Customers(np.array([0.5, 0.5]), ETA, np.array([-3.5, -3.5]), 0.8, 0.8)


@pytest.fixture(scope="module")
def log():
    events = simulate(TRUTH, 800, np.random.default_rng(0))
    return pd.DataFrame(
        {
            "session_id": events["visitor"],
            "product_id": NAMES[events["product"].astype(int)],
            "event_type": events["event"].replace("order", "purchase"),
        }
    )


@pytest.fixture(scope="module")
def clean(log):
    return recommend(log, segments=2)


def from_bytes(tmp_path, content, **options):
    (tmp_path / "log.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return recommend(tmp_path / "log.csv", segments=2, **options)


def test_each_page_gets_a_rule_from_its_own_group_and_the_estimates_are_conversion_rates(clean):
    group = dict(zip(NAMES, "aaabbb", strict=True))
    assert sorted(clean.rules["product"]) == sorted(NAMES)
    assert clean.rules["product"].map(group).equals(clean.rules["recommendation"].map(group))
    assert len(clean.estimates) == 2 and {"rules", "static", "nothing", "nats"} < set(clean.estimates)
    assert clean.estimates["nothing"].mean() == pytest.approx(Traffic(TRUTH, np.arange(6)).value, rel=0.2)
    assert "a model's estimate" in clean.report and clean.report.index("hit rate") < clean.report.index(
        "Gain"
    )


SAVED = {
    "plain": lambda log: log.to_csv(index=False),
    "shuffled": lambda log: log.sample(frac=1, random_state=0).iloc[:, ::-1].to_csv(),
    "semicolons": lambda log: (
        "sep=;\r\n" + log.to_csv(index=False, sep=";", quoting=1, lineterminator="\r\n")
    ),
    "tabs in UTF-16": lambda log: log.to_csv(index=False, sep="\t").encode("utf-16"),
    "Windows": lambda log: log.to_csv(index=False).encode("cp1252"),
    "BOM and gzip": lambda log: gzip.compress(log.to_csv(index=False).encode("utf-8-sig")),
    "title": lambda log: (
        "Export, all of 2026, by session\n\n" + log.to_csv(index=False).replace("\n", "\n,,\n\n", 9)
    ),
    "capitals": lambda log: (
        log.assign(event_type=log["event_type"].str.title()).rename(columns=str.upper).to_csv()
    ),
    "no last newline": lambda log: log.to_csv(index=False).rstrip(),
    "a user too": lambda log: log.rename(columns={"session_id": "user_session"}).assign(user_id=1).to_csv(),
    "Parquet": lambda log: log.to_parquet(),
    "a pixel's words": lambda log: log.replace(
        {"view": "product_viewed", "purchase": "checkout_completed"}
    ).to_csv(),
    "RecBole's names": lambda log: log.rename(columns="{}:token".format).to_csv(sep="\t"),
    "other words": lambda log: (
        log.set_axis(["visitorid", "itemid", "event"], axis=1)
        .replace({"view": "page_view", "purchase": "transaction"})
        .to_csv()
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_however_it_was_saved_a_log_gives_the_same_rules_and_estimates(log, clean, tmp_path, way):
    advice = from_bytes(tmp_path, SAVED[way](log))
    pd.testing.assert_frame_equal(advice.rules, clean.rules)
    pd.testing.assert_frame_equal(advice.estimates, clean.estimates, check_exact=True)
    assert f"{len(log):,} used, 0 dropped" in advice.report


@pytest.mark.parametrize("end", [b"9", b"9,00", b'9,"caf', b'9,"caf\xc3', b"9,007,", b"9,007,purch"])
def test_a_cut_off_last_row_is_dropped_and_reported(log, clean, tmp_path, end):
    advice = from_bytes(tmp_path, log.to_csv(index=False).encode() + end)
    pd.testing.assert_frame_equal(advice.estimates, clean.estimates)
    assert "1: the last row is cut off" in advice.report and set(advice.rules["product"]) <= set(NAMES)


def test_every_row_is_accounted_for(log, clean):
    odd = [(1, "007", "cart")] * 3 + [(None, "007", "view"), (1, None, "view"), (1, "rare", "view")]
    odd += [(-1, "007", "view")] * 1001
    advice = recommend(pd.concat([log, pd.DataFrame(odd, columns=log.columns)]), segments=2, min_views=10)
    pd.testing.assert_frame_equal(advice.estimates, clean.estimates)
    for line in (
        "1,007 dropped",
        "3: the event is 'cart'",
        "1: no visitor",
        "1: no product",
        "1,001: their visitor",
        "6 kept, 1 left",
    ):
        assert line in advice.report


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ((1, "(not set)", "view"), "no product"),
        ((1, "\\N", "purchase"), "no product"),
        (("NULL", "007", "view"), "no visitor"),
        (("undefined", "7", "view"), "no visitor"),
    ],
)
def test_a_placeholder_is_an_empty_cell(log, clean, row, reason):
    advice = recommend(pd.concat([log, pd.DataFrame([row] * 50, columns=log.columns)]), segments=2)
    pd.testing.assert_frame_equal(advice.estimates, clean.estimates)
    assert f"50: {reason}" in advice.report


@pytest.mark.parametrize(("usual", "stray"), [("click", "page_view"), ("view", "click")])
def test_one_stray_event_does_not_decide_what_a_view_is(log, clean, usual, stray):
    others = pd.DataFrame([(1, "007", stray)] + [(1, "", stray)] * len(log), columns=log.columns)
    advice = recommend(pd.concat([log.replace("view", usual), others]), segments=2)
    pd.testing.assert_frame_equal(advice.estimates, clean.estimates)


@pytest.mark.parametrize("role", ["product", "visitor"])
def test_orders_with_ids_of_another_system_are_pointed_out(log, clean, role):
    column, text = {"product": "product_id", "visitor": "session_id"}[role], log.astype(str)
    text.loc[text["event_type"] == "purchase", column] += "-x"
    report = recommend(text, segments=2).report
    assert f"no order's {role} matches" in report and "fewer than 10 views" not in report
    assert "no order's" not in clean.report


def test_columns_may_be_given_by_number(log, clean, tmp_path):
    advice = from_bytes(tmp_path, log.to_csv(header=False), layout=Layout("2", "3", "4"))
    pd.testing.assert_frame_equal(advice.estimates, clean.estimates, check_exact=True)


def test_options_name_other_columns_and_events(log, clean):
    renamed = log.set_axis(["Wer", "Was", "Art"], axis=1).replace({"view": "gesehen", "purchase": "Kauf"})
    layout = Layout("wer", "was", "art", views=["gesehen"], orders=["kauf"])
    pd.testing.assert_frame_equal(recommend(renamed, layout=layout, segments=2).estimates, clean.estimates)


def test_views_alone_will_do_and_the_assumption_is_named(log):
    advice = recommend(
        log.query("event_type == 'view'").drop(columns="event_type"), segments=2, max_products=4
    )
    for words in ("equal odds of purchase", "not among the 4 most viewed", "simply the most relevant"):
        assert words in advice.report


@pytest.fixture(scope="module")
def timed():
    rng = np.random.default_rng(1)
    return browse(invent_shop(rng, 12, 4), 500, rng)


def test_times_give_the_same_rules_however_they_are_written_and_sorted(timed, tmp_path):
    clean, dates = recommend(timed, 2, segments=2), pd.to_datetime(timed["time"], unit="s")
    assert "time is 'time'" in clean.report and "No times" not in clean.report
    apart = timed.assign(date=dates.dt.strftime("%d.%m.%Y"), time=dates.dt.time)
    for saved in (timed.assign(time=dates).to_parquet(), apart.sample(frac=1, random_state=0).to_csv()):
        pd.testing.assert_frame_equal(from_bytes(tmp_path, saved, slate=2).details, clean.details)


def test_a_visitors_long_pauses_split_visits(timed):
    again = timed.assign(time=timed["time"] + 86_400)
    assert "500 visitors made 1,000 visits" in recommend(pd.concat([timed, again]), segments=2).report
    daily = timed.assign(time=1_800_000_000 + 86_400 * timed.groupby("visitor").cumcount())
    assert "each visitor counts as one visit" in recommend(daily, segments=2).report


def test_a_column_that_only_seems_to_hold_times_is_set_aside_unless_it_is_named(timed):
    counted, untimed = timed.assign(time=timed.groupby("visitor").cumcount()), timed.drop(columns="time")
    unnamed = recommend(counted, segments=2)
    assert "give --time-column" in unnamed.report and unnamed.rules.equals(
        recommend(untimed, segments=2).rules
    )
    assert "No times" not in recommend(counted, layout=Layout(time="time"), segments=2).report
    with pytest.raises(InputError, match="'time' holds 'noon'"):
        recommend(timed.assign(time="noon"), layout=Layout(time="time"))


def test_what_is_added_at_the_checkout_is_no_next_click(timed):
    seen_once = timed[:1].assign(product="wrap", visitor=-1)
    wrapped = timed.query("event == 'order'").assign(product="wrap", time=lambda rows: rows["time"] + 1)
    advice = recommend(pd.concat([timed, seen_once, wrapped]), 2, segments=2)
    assert "wrap" not in set(advice.rules["recommendation"])
    assert f"{len(wrapped)}: orders by a visitor who had not viewed" in advice.report


def test_orders_that_stop_and_products_that_vanish_are_pointed_out():
    rng = np.random.default_rng(2)
    log = browse(invent_shop(rng, 12, 4), 3000, rng)
    assert "Check:" not in recommend(log, segments=2).report
    top = log["product"].mode()[0]
    late = (log["visitor"] > 2000) & ((log["event"] == "order") | (log["product"] == top))
    report = recommend(log[~late], 3, segments=2).report
    assert (
        "visits have 0 orders" in report
        and f"lately viewed '{top}'" in report
        and "2% of visits" not in report
    )


def test_rules_that_beat_nothing_say_so():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame({"visitor": rng.integers(150, size=400), "product": rng.integers(10, size=400)})
    report = recommend(noise, 2).report
    assert "beat none of the three" in report and "cannot be shown to earn more" in report


@pytest.mark.parametrize(
    "option", [{"lift": 1}, {"relevance": -1}, {"max_share": 20}, {"lift": float("nan")}]
)
def test_an_option_out_of_range_is_refused(log, option):
    with pytest.raises(InputError, match=f"{next(iter(option))} is"):
        recommend(log, **option)


def test_a_large_margin_draws_the_recommendations(log):
    priced = log.assign(profit=np.where(log["product_id"] == "NA", 100, 1))
    options = {"layout": Layout(margin="profit"), "segments": 2, "relevance": 0}
    rules = recommend(priced, **options).rules
    assert set(rules.query("product != 'NA'")["recommendation"]) == {"NA"}
    typed = priced.assign(profit=priced["profit"].map("{},00 €".format))
    assert recommend(typed, **options).rules.equals(rules)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda log: log.assign(item_id=1).to_csv(), "'product_id' and 'item_id' could each be.*session_id"),
        (lambda log: log.rename(columns={"session_id": "who"}).to_csv(), "--visitor-column.*who, product_id"),
        (lambda log: log.rename(columns={"event_type": "kind"}).to_csv(), "'kind' seems to hold events"),
        (lambda log: log.replace("view", "seen").to_csv(), "no event is a view.*seen, purchase"),
        (lambda log: log.to_csv(index=False).replace('"', ""), r"line \d+ has 4 cells"),
        (lambda log: log.to_csv(index=False).replace("\n", '\n"', 2), "line 2 has a misplaced quote"),
        (lambda log: log[:20].to_csv(), "too little data"),
        (lambda log: log.assign(session_id=range(len(log))).to_csv(), "too little data: 0 visitors"),
        (lambda log: log[:0].to_csv(), "no rows"),
        (lambda log: "", "no column"),
        (lambda log: log.to_csv(index=False, header=False), "there is no header.*--visitor-column 1"),
        (lambda log: gzip.compress(log.to_csv().encode())[:-50], "damaged gzip"),
        (lambda log: b"PK\x03\x04\0\0\0\x81\x8d", "damaged zip"),
    ],
)
def test_a_bad_log_is_refused(log, tmp_path, damage, message):
    with pytest.raises(InputError, match=f"log.csv.*{message}"):
        from_bytes(tmp_path, damage(log))


def test_the_command_writes_text_and_a_failure_damages_nothing(log, tmp_path, monkeypatch, capsys):
    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["recbook", "recommend", "log.csv", "--segments", "2", *arguments])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code

    monkeypatch.chdir(tmp_path)
    log.to_csv("log.csv", index=False)
    assert command("-o", "rules.csv", "--slate", "9") == 0
    assert "over Static" in capsys.readouterr().out
    rules = pd.read_csv("rules.csv", dtype=str, keep_default_na=False)
    assert list(rules) == ["product", "rank", "recommendation"]
    assert {*rules["product"], *rules["recommendation"]} == {"007", "NA", "'=1+1", "7", "café, noir", "-5"}
    assert (rules["rank"].astype(int) == rules.groupby("product").cumcount() + 1).all()

    assert command("--report", "page.html") == command("--report", "page.html") == 0, "its own are replaced"
    (tmp_path / "orders.csv").write_text("product,sold\n7,12\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert command("-o", "orders.csv") == command("-o", ".") == 2
    assert command("-o", "log.csv") == command("--min-views", "9999") == command("--slate", "0") == 2
    assert command("--report", "orders.csv") == command("--report", "new", "-o", "new") == 2
    assert command("--products", "rules.csv") == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
