"""A job that takes a minute of one core, and must fit in little memory.

pytest tests/soak/wide_job.py
"""

from tests.integration.jobs import planted_table


def test_the_default_job_on_20_000_columns_ends_under_a_memory_cap(stack):
    server = stack.server("--concurrency", 2, "--max-job-mb", 300)
    server.wait_for_slots(2)
    server.limit_memory(700_000_000)

    job = server.client.submit(planted_table(40, 20_000), targets=["y1", "y2"])

    assert {"x0", "x1"} <= set(job.result(600).selected)
    assert server.metric("consift_resends_total") == 0
