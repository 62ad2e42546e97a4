import pytest

from consift import InputError
from consift.service.broker import Broker


@pytest.mark.parametrize(
    "url", ["redis://localhost", "redis://127.0.0.2:7000/3", "redis://[::1]/", "rediss://:pw@db/0"]
)
def test_loopback_or_a_password_is_enough(url):
    assert Broker(url).url == url


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("redis://broker.invalid:6379/0", "needs a password"),
        ("redis://localhost.invalid/0", "needs a password"),
        ("amqp://:hunter2@localhost", "must be a URL"),
        ("redis://:hunter2/x@localhost", "Percent-encode"),
        ("redis://:12/hunter2@localhost", "Percent-encode"),
        ("redis://:hunter2@localhost/0?protocol=2", "cannot take the option 'protocol'"),
        ("localhost:6379", "must be a URL"),
    ],
)
def test_a_bad_broker_is_refused_without_quoting_its_password(url, message):
    with pytest.raises(InputError, match=message) as refusal:
        Broker(url)

    assert "hunter2" not in str(refusal.value)


def test_it_prints_without_its_password():
    assert str(Broker("redis://me:hunter2@db:1/2?ssl_password=hunter2")) == "redis://db:1/2"
