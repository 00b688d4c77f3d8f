import numpy as np
import pandas as pd
import pytest

from lib.errors import InputError
from lib.shop.columns import Layout
from lib.shop.recommend import recommend
from lib.shop.simulation import browse, invent_shop


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(0)
    return browse(invent_shop(rng, 12, 4), 1000, rng)


@pytest.fixture(scope="module")
def products():
    table = pd.DataFrame({"product_id": [*map(str, range(12)), "new", "odd one"]}).set_index(
        "product_id", drop=False
    )
    table["name"] = "Mug " + table["product_id"]
    table["category"] = [*"aaaabbbbcccc", "B", ""]
    table["margin"] = np.linspace(1, 7.5, 14)
    table["stock"], table["exclude"], table["pinned"], table["never"] = 3, "", "", ""
    table.loc["1", "stock"], table.loc["2", "exclude"] = 0, "yes"
    table.loc["0", "pinned"], table.loc["8", "never"] = "odd one|11", "9|10"
    return table


@pytest.fixture(scope="module")
def advice(log, products):
    return recommend(log, 3, segments=2, products=products)


def test_every_page_is_full_and_keeps_the_shops_limits(advice, products):
    slates = advice.rules.groupby("product")["recommendation"].agg(list)
    assert set(slates.index) == set(products.index) and set(slates.map(len)) == {3}
    assert not {"1", "2"} & set(advice.rules["recommendation"]) and not {"9", "10"} & set(slates["8"])
    assert slates["0"][:2] == ["odd one", "11"] and "Gain in margin" in advice.report


def test_a_new_product_gets_its_category_or_else_what_is_popular_and_is_marked(advice, log):
    new, odd = (advice.details[advice.details["product"] == page] for page in ("new", "odd one"))
    views = log.query("event == 'view'")["product"].value_counts().drop(["1", "2"])
    assert set(new["recommendation"]) == set(views[list("4567")].nlargest(3).index)
    assert set(odd["recommendation"]) == set(views.index[:3])
    assert (
        set(new["source"]) == {"fallback, from the category"}
        and "3: fallback, from popularity" in advice.report
    )
    assert new["product_name"].iloc[0] == "Mug new" and not new["shared_visitors"].any()


def test_a_rules_support_is_what_the_log_holds(advice, log):
    views = log.query("event == 'view'").sort_values(["visitor", "time"])
    following, seen = (
        views.groupby("visitor")["product"].shift(-1),
        views.groupby("product")["visitor"].agg(set),
    )
    for rule in advice.details.query("source.str.startswith('chosen')").itertuples():
        assert (
            rule.next_clicks
            == ((views["product"] == rule.product) & (following == rule.recommendation)).sum()
        )
        assert rule.shared_visitors == len(seen[rule.product] & seen[rule.recommendation])


def test_the_share_of_pages_is_capped(log, advice, products):
    capped = recommend(log, 3, segments=2, products=products, max_share=0.3).rules
    assert len(capped) == len(advice.rules)
    assert (
        capped["recommendation"].value_counts().max()
        == 4
        < advice.rules["recommendation"].value_counts().max()
    )
    with pytest.raises(InputError, match=r"only with 0\.25 or more"):
        recommend(log, 3, max_share=0.2)


def test_a_file_as_a_shop_saves_it_gives_the_same_rules(log, advice, products, tmp_path):
    saved = products.assign(
        margin=products["margin"].map("{:.2f} €".format).str.replace(".", ","),
        stock=products["stock"].map({3: "In stock", 0: "Out of stock"}),
        exclude=products["exclude"].map({"yes": "TRUE", "": "FALSE"}),
        pinned=products["pinned"].str.replace("|", ", "),
        never=products["never"].str.replace("|", " "),
    ).set_axis(
        ["SKU", "Title", "Category", "Price", "Availability", "Excluded", "Pins", "Never with"], axis=1
    )
    text = (
        "Our range\n\n"
        + pd.concat([saved[::-1], saved[:1]]).to_csv(sep=";", index=False)
        + "Total;;;59,50 €;;;;\n"
    )
    (tmp_path / "range.csv").write_text(text, "cp1252")
    again = recommend(log, 3, Layout(margin="price"), 2, products=tmp_path / "range.csv")
    pd.testing.assert_frame_equal(again.details, advice.details)


def test_the_files_margins_take_the_place_of_the_logs(log, advice, products):
    again = recommend(log.assign(price=1), 3, Layout(margin="price"), 2, products=products)
    assert again.rules.equals(advice.rules)


def test_products_out_of_stock_crowd_out_no_candidate():
    rng = np.random.default_rng(0)
    log = browse(invent_shop(rng, 100, 100), 10_000, rng)
    rare = log["product"].value_counts().index[40:50]
    products = pd.DataFrame({"id": log["product"].unique()}).assign(
        stock=lambda table: table["id"].isin(rare)
    )
    details = recommend(log, 3, segments=2, products=products).details
    assert not details.query("source.str.startswith('fallback')")["shared_visitors"].any()


def test_what_is_missing_or_cannot_be_kept_is_pointed_out(log, products):
    partial = products.drop("3").assign(pinned=lambda table: table["pinned"].replace("odd one|11", "1|gone"))
    report = recommend(log, 2, segments=2, products=partial).report
    for words in (
        "may be recommended: '3'",
        "get the median: '3'",
        "pages of '0'",
        "among the products: 'gone'",
    ):
        assert words in report


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda table: table.drop(columns="product_id"), "no column of ids"),
        (lambda table: table.assign(product_id="P" + table["product_id"]), "no product of the log.*'P0'"),
        (lambda table: pd.concat([table, table[:1].assign(stock=0)]), "'0' has two rows"),
        (lambda table: table.assign(stock="soon"), "'stock' holds 'soon'"),
        (lambda table: table.assign(stock=0), "every product is excluded"),
        (lambda table: table.assign(margin=-1), "margin above 0"),
        (lambda table: table.assign(profit=1), "'margin' and 'profit' could each be"),
    ],
)
def test_a_bad_file_is_refused(log, products, damage, message):
    with pytest.raises(InputError, match=message):
        recommend(log, products=damage(products))
