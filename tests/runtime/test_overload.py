import json
import selectors
from contextlib import ExitStack
from http.client import HTTPConnection

import httpx
import pytest

from tests.support.servers import Web

pytestmark = pytest.mark.processes


def test_with_500_robots_waiting_the_portal_answers_and_one_of_them_gets_a_new_item(
    transactional_db, database_url, queue, admin, token_of, client, tmp_path
):
    token = token_of(admin)
    client.force_login(admin)
    with ExitStack() as stack:
        web = stack.enter_context(Web(tmp_path, {"DATABASE_URL": database_url}))
        answered = stack.enter_context(selectors.DefaultSelector())
        for _ in range(500):
            robot = HTTPConnection("127.0.0.1", web.port, timeout=60)
            stack.callback(robot.close)
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            robot.request("POST", "/api/v1/queues/invoices/claim", '{"wait_seconds": 30}', headers)
            answered.register(robot.sock, selectors.EVENT_READ, robot)

        page = httpx.get(web.url, cookies={"sessionid": client.cookies["sessionid"].value}, timeout=60)
        assert "invoices" in page.text
        assert answered.select(0) == [], "The page had to wait for a long poll to end."

        added = web.client(token).post("/queues/invoices/items", json={"input": 1}).json()
        answers = [json.load(key.data.getresponse()) for key, _ in answered.select(60)]
        assert [item["id"] for answer in answers for item in answer["items"]] == [added["id"]]
