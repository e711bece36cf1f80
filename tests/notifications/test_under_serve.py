import pytest

from tests.support.receivers import HookReceiver, MailServer
from tests.support.servers import Installation, wait_until


@pytest.mark.processes
def test_a_failing_queue_stops_tells_its_owner_and_resumes_with_nobody_watching(tmp_path):
    with HookReceiver() as receiver, MailServer() as smtp:
        env = {"EMAIL_URL": f"smtp://127.0.0.1:{smtp.port}", "WORKQUEUES_WEBHOOK_ALLOWED_HOSTS": "127.0.0.1"}
        with Installation(tmp_path, env) as server, server.client(server.admin_token()) as api:

            def post(path, **body):
                return api.post(path, json=body).raise_for_status().json()

            def work(outcome, **more):
                answer = post("/queues/q/claim", max=5, wait_seconds=30)
                for item in answer["items"]:
                    post(f"/items/{item['id']}/finish", lease=item["lease"], outcome=outcome, **more)
                return len(answer["items"])

            server.run("invite", "owner@example.com")
            post("/queues", name="q", breaker_failures=5)
            post("/queues/q/grants", account="owner@example.com", level="owner")
            events = ["queue.breaker_opened", "queue.breaker_closed", "batch.finished"]
            secret = post("/queues/q/webhooks", url=receiver.url, events=events)["secret"]
            post("/queues/q/items/bulk", items=[{"input": number} for number in range(9)])

            receiver.status = 503
            work("exception", exception={"type": "application", "reason": "The ERP is down"})
            wait_until(lambda: receiver.requests)
            receiver.status = 200
            assert [work("processed"), work("processed")] == [1, 3]

            wait_until(lambda: {event["type"] for event in receiver.verified(secret)[1:]} == set(events))
            expected = {"q was shared with you", "q: repeated application failures", "q: the breaker opened"}
            wait_until(lambda: expected <= {mail["Subject"] for mail in smtp.mails})
