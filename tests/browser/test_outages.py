"""What the screen says when the network, the server or Redis is away."""

import re

from playwright.sync_api import expect

from tests.integration.jobs import QUICK, braked, planted_table, wait_for_progress
from tests.integration.stack import Stack


def test_orders_outlast_a_network_drop_and_other_tabs_hear_of_them(dashboard, visit, server, stack):
    page, other = dashboard.page, visit(server.url)
    dashboard.excuse("net::ERR_", "404")
    other.excuse("404")
    stack.brake.touch()
    try:
        job = server.client.submit(planted_table(), **braked())
        dashboard.open(f"jobs/{job.id}")
        dashboard.page.get_by_role("button", name="Cancel the job “").click()
        page.context.set_offline(True)
        dashboard.button("Cancel the job").click()
        expect(page.locator("#banner")).to_contain_text("is not cancelled yet")
        assert job.status()["status"] != "cancelled"
        page.context.set_offline(False)
        expect(page.locator(".state")).to_contain_text("cancelled")
    finally:
        stack.brake.unlink()

    page.context.set_offline(True)
    dashboard.link("Run again").click()
    expect(page.locator("main [role=alert]")).to_contain_text("does not answer")
    page.route("**/preview", lambda route: route.abort(), times=1)
    page.context.set_offline(False)
    expect(dashboard.tile("Targets")).to_have_text("2")

    dashboard.open(f"jobs/{job.id}")
    other.open("jobs")
    other.page.locator(f'li[data-key="{job.id}"] input').check()
    other.open(f"jobs/{job.id}")
    expect(other.page.locator(".state")).to_be_visible()
    page.get_by_role("button", name="Delete the job “").click()
    page.context.set_offline(True)
    dashboard.button("Delete the job").click()
    dashboard.link("New job").click()
    expect(page.locator("#banner")).to_contain_text("is not deleted yet")
    page.context.set_offline(False)
    expect(other.page.locator("main")).to_contain_text("This job has been deleted.")
    assert page.url.endswith("#/new")
    other.link("Jobs").click()
    expect(other.page.locator("#jobs > *").first).to_be_attached()
    expect(other.page.locator("#ticked")).to_be_empty()


def test_without_redis_and_then_with_a_frozen_server(visit, tmp_path):
    with Stack(tmp_path) as stack:
        stack.brake.touch()
        redis = stack.redis()
        stack.worker(redis)
        server = stack.server("--max-running-jobs", 1, env={"CONSIFT_BROKER": redis.url})
        running = server.client.submit(planted_table(), **braked())
        # A small job would not wait.
        long = QUICK | {"methods": [{"search": "genetic", "population": 200, "generations": 2000}]}
        queued = [server.client.submit(planted_table(), **long) for _ in range(2)]
        wait_for_progress(running)
        tab = visit(server.url)
        page, state = tab.page, tab.page.locator(".state")
        tab.open(f"jobs/{queued[1].id}")
        expect(state).to_contain_text("Number 2 in the queue")

        redis.kill()
        tab.open(f"jobs/{running.id}")
        expect(state).to_contain_text(re.compile(r"waiting.*Since .*\d:\d\d.*Redis.*safe"))
        expect(state).not_to_contain_text("left")
        tab.link("Cluster").click()
        expect(page.locator("#workers")).to_contain_text("cannot be seen while Redis is down")

        expect(page.locator(".main-svg").first).to_be_visible()
        server.freeze()
        expect(page.locator("#banner")).to_contain_text("This is how things stood at")
        expect(page.locator("#overview")).to_have_css("opacity", "0.45")
        server.thaw()
        expect(page.locator("#banner")).to_be_empty()
        expect(page.locator("#overview")).to_have_css("opacity", "1")
