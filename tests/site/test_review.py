import numpy as np
import pandas as pd
import pytest

from lib.report.review import review_page
from lib.shop.recommend import recommend
from lib.shop.simulation import browse, invent_shop

pytestmark = pytest.mark.slow
MARKUP = "</script><img src=x onerror=alert(1)> $mark & <!--"


def test_the_page_works_offline_and_shows_text_as_text(browser, tmp_path):
    rng = np.random.default_rng(0)
    log = browse(invent_shop(rng, 30, 10), 2000, rng)
    log.loc[0, "event"] = "<b>cart"
    products = pd.DataFrame({"id": [*map(str, range(30)), "<i>"], "name": [*["Mug"] * 30, MARKUP]})
    advice, path = recommend(log, 2, products=products), tmp_path / "rules.html"
    path.write_text(review_page(advice.sections, advice.details, advice.tuning.trade_off), "utf-8")

    page, faults = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.on("pageerror", faults.append)
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url)
    )
    page.goto(path.as_uri())
    rows = page.locator("#rules tbody tr")
    assert rows.count() == 50 and page.evaluate("document.images[0].naturalWidth") > 1000
    page.click("#more")
    assert rows.count() == 62 and page.locator("#more").is_hidden()
    page.fill("#search", "ONERROR")
    assert rows.count() == page.locator("#rules .fallback").count() == 2
    assert rows.first.locator("td").first.text_content() == f"{MARKUP} <i>"
    assert "'<b>cart'" in page.inner_text("body") and page.locator("img, b, i").count() == 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 390 and not faults
