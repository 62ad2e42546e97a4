from consift_services.coordinator.admission import admitted

HEAVY = {"first": False, "second": False, "third": False}
SMALL = dict.fromkeys("abcdef", True)


def test_heavy_jobs_wait_in_order_of_arrival():
    assert admitted(HEAVY, {}, 2) == {"first", "second"}


def test_the_newest_small_jobs_run_besides_and_displace_older_ones():
    assert admitted(HEAVY | SMALL, dict.fromkeys("abcd", 5.0), 1) == {"first", *"cdef"}


def test_a_small_job_that_has_only_just_begun_is_not_displaced():
    assert admitted(HEAVY | SMALL, {"a": 0.5, "b": 5.0}, 1) == {"first", *"adef"}


def test_a_small_job_whose_turn_has_come_leaves_the_extra_places_to_others():
    assert admitted(SMALL | HEAVY, {}, 2) == set(SMALL)
