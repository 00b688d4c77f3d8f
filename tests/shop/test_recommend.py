import gzip
import sys

import numpy as np
import pandas as pd
import pytest

from lib import cli
from lib.errors import InputError
from lib.runs.fingerprint import fingerprint
from lib.shop.columns import Layout
from lib.shop.customers import Customers, Traffic
from lib.shop.fit import fit_customers
from lib.shop.recommend import recommend
from lib.shop.simulation import simulate

NAMES = np.array(["007", "NA", "=1+1", "7", "café, noir", "-5"])
ETA = np.array([[0.0, -1, -1.5, -5, -5, -5], [-5, -5, -5, -1.5, -1, 0]]) - 4
TRUTH = Customers(np.array([0.5, 0.5]), ETA, np.array([-3.5, -3.5]), 0.8, 0.8)


@pytest.fixture(scope="module", autouse=True)
def each_fit_once():
    """Most tests here read one log in some other way, and so should arrive at the same visits."""
    fits = {}

    def remembered(*given, **named):
        if (key := fingerprint(given, named)) not in fits:
            fits[key] = fit_customers(*given, **named)
        return fits[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lib.shop.recommend.fit_customers", remembered)
        yield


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


def test_the_rules_are_nearly_the_best_for_the_true_customers(clean):
    policy, number = np.arange(6), {name: i for i, name in enumerate(NAMES)}
    policy[clean.rules["product"].map(number)] = clean.rules["recommendation"].map(number)
    assert policy.tolist() == [0, 0, 0, 5, 5, 5]
    gain = Traffic(TRUTH, policy).value / Traffic(TRUTH, np.arange(6)).value - 1
    assert (clean.estimates["rules"] / clean.estimates["nothing"] - 1).mean() == pytest.approx(gain, rel=0.3)
    assert "a model's estimate" in clean.report


def test_the_same_log_gives_the_same_advice(log, clean, monkeypatch):
    monkeypatch.setattr("lib.shop.recommend.fit_customers", fit_customers)
    again = recommend(log, segments=2)
    assert again.rules.equals(clean.rules) and again.estimates.equals(clean.estimates)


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
    advice = recommend(pd.concat([log, pd.DataFrame(odd, columns=log.columns)]), segments=2)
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
    assert (
        "2% of visits end in a purchase" in advice.report and "not among the 4 most viewed" in advice.report
    )


def test_a_large_margin_draws_the_recommendations(log):
    priced = log.assign(profit=np.where(log["product_id"] == "NA", 100, 1))
    rules = recommend(priced, layout=Layout(margin="profit"), segments=2).rules.set_index("product")
    assert rules.loc["007", "recommendation"] == "NA"
    typed = priced.assign(profit=priced["profit"].map("{},00 €".format))
    assert (
        recommend(typed, layout=Layout(margin="profit"), segments=2).rules.set_index("product").equals(rules)
    )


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

    assert command("-o", "rules.csv") == 0, "its own table is replaced"
    (tmp_path / "orders.csv").write_text("product,sold\n7,12\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert command("-o", "orders.csv") == command("-o", ".") == 2
    assert command("-o", "log.csv") == command("--min-views", "9999") == command("--slate", "0") == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
