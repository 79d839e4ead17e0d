"""Removes what a run left on the servers."""

import httpx

CLEAN_UP_SECONDS = 60


def remove_topics(url, prefix):
    from confluent_kafka.admin import AdminClient

    admin = AdminClient({"bootstrap.servers": url.removeprefix("kafka://")})
    topics = [name for name in admin.list_topics(timeout=CLEAN_UP_SECONDS).topics if name.startswith(prefix)]
    if topics:
        for deletion in admin.delete_topics(topics, operation_timeout=CLEAN_UP_SECONDS).values():
            deletion.result()


def remove_indices(url, prefix):
    httpx.delete(f"{url}/{prefix}*", timeout=CLEAN_UP_SECONDS, trust_env=False).raise_for_status()
