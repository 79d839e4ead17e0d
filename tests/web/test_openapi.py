import pytest
import schemathesis
from hypothesis import Phase, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from backscroll.model.requests import OPERATIONS

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
EXAMPLES_PER_ROUTE = 12


@pytest.fixture(scope="module")
def document(api, url):
    return api.get(f"{url}/openapi.json").json()


def test_every_declared_operation_has_a_documented_route(document):
    for name, kind in OPERATIONS.items():
        route = document["paths"][f"/v1/operations/{name}"]["post"]
        body = route["requestBody"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
        assert len(document["components"]["schemas"][body]["properties"]) == len(kind.model_fields)
        assert kind.result_type().__name__ in str(route["responses"]["200"])


@pytest.fixture(scope="module")
def served_schema(document, url):
    config = schemathesis.Config.from_dict(
        {
            "seed": 1,
            "base-url": url,
            "generation": {"mode": "all"},
            "phases": {"coverage": {"enabled": False}},
            # Mostly a namespace that exists, so that requests get as far as the engine.
            "parameters": {"namespace": "default"},
        }
    )
    return schemathesis.openapi.from_dict(document, config=config)


@schemathesis.pytest.from_fixture("served_schema").parametrize()
@settings(max_examples=EXAMPLES_PER_ROUTE, phases=[Phase.generate])
def test_no_generated_request_gets_a_500_or_a_reply_off_the_schema(case):
    case.call_and_validate(checks=CHECKS)
