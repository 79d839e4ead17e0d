"""The dashboard and the alert rules in infra/, against what a worker exposes."""

import json
import re

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from infra.harness.worker import ROOT

SUFFIXES = {"counter": ["_total"], "gauge": [""], "histogram": ["_bucket", "_count", "_sum"]}
METRIC = re.compile(r"\b(?:backscroll|process)_\w+")


def dashboard_queries():
    dashboard = json.loads((ROOT / "infra/grafana/backscroll.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    return queries + [variable["query"] for variable in dashboard["templating"]["list"]]


def alert_queries():
    groups = yaml.safe_load((ROOT / "infra/prometheus/alerts.yml").read_text())["groups"]
    return [rule["expr"] for group in groups for rule in group["rules"]]


@pytest.mark.parametrize("queries", [dashboard_queries, alert_queries])
def test_every_metric_named_is_one_that_a_worker_exposes(worker, queries):
    families = text_string_to_metric_families(worker.get("/metrics").text)
    exposed = {family.name + suffix for family in families for suffix in SUFFIXES[family.type]}
    named = set(METRIC.findall(" ".join(queries())))

    assert named
    assert named - exposed == set()
