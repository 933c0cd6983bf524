"""A pytest plugin that keeps redis-py's suite to the server that was started for it.

The suite flushes and reconfigures what it reaches, and some of its tests aim at well-known ports,
where a developer may have a real server.
"""

import re
import sys
from urllib.parse import urlparse

import pytest

# These need a cluster, modules, sentinels, or a TLS port or replica at a fixed address.
OTHER_SERVERS_MARKERS = {"onlycluster", "redismod", "ssl", "replica", "cp_integration"}
OTHER_SERVERS_FIXTURES = {"sentinel_setup", "master", "sslclient", "stack_url"}
# The rest of those that name another host, port or socket.
OTHER_ADDRESSES = re.compile(
    r"""Sentinel|SSL|UnixDomain|::(
        test_client_setinfo | test_client_setinfo_with_driver_info | test_get_moveable_keys
        | test_connection_error_raised_when_connection_dies | test_channel_subscribe
        | test_subscriber_mode_rejects_regular_command_after_ssubscribe
    )(\[|$)""",
    re.VERBOSE,
)


def is_for_our_server(item):
    # A test learns the address from a fixture. One without any has mocks, or a fixed address.
    fixtures = set(item.fixturenames)
    is_given_a_client = fixtures & {"r", "r2", "decoded_r", "create_redis", "master_host"}
    asks_for_the_address = {"request", "master_connection_kwargs"} & set(item._fixtureinfo.argnames)
    return (
        (is_given_a_client or asks_for_the_address)
        and not OTHER_SERVERS_FIXTURES & fixtures
        and not OTHER_SERVERS_MARKERS & {marker.name for marker in item.iter_markers()}
        and not OTHER_ADDRESSES.search(item.nodeid)
    )


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not is_for_our_server(item)])
    items[:] = filter(is_for_our_server, items)


def pytest_configure(config):
    url = urlparse(config.getoption("--redis-url"))

    # Should the lists above miss a test, it fails before it connects or looks a name up.
    def guard(event, arguments):
        if event in ("socket.connect", "socket.getaddrinfo"):
            address = arguments[1] if event == "socket.connect" else arguments
            if address[:2] != (url.hostname, url.port):
                pytest.fail(f"this test aims at {address}, and should be deselected")

    sys.addaudithook(guard)
