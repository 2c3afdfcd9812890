from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

from yoked.web import vega


def test_requests_that_come_together_share_one_build(client, monkeypatch):
    monkeypatch.setattr(vega, "SpawnProcess", builds := Mock(wraps=vega.SpawnProcess))
    with ThreadPoolExecutor(3) as pool:
        replies = list(pool.map(client.get, ["/static/vega.js"] * 3))
    assert all("vegaEmbed" in reply.text for reply in replies)
    assert builds.call_count == 1
