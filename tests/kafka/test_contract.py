"""topics/ says what the code does."""

import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from backscroll.model.memory import Memory
from topics.generate import FOLDER, files


def examples(topic):
    return [json.loads(line) for line in (FOLDER / "examples" / f"{topic}.jsonl").read_text().splitlines()]


def validate(value, schema):
    Draft202012Validator(json.loads((FOLDER / "schemas" / f"{schema}.json").read_text())).validate(value)


def references(node):
    if isinstance(node, dict):
        if "$ref" in node:
            yield node["$ref"]
        for child in node.values():
            yield from references(child)


def test_the_generated_files_are_up_to_date():
    on_disk = {
        path: path.read_text() for path in [FOLDER / "asyncapi.yaml", *FOLDER.glob("schemas/**/*.json")]
    }
    stale = {path.name for path, _ in on_disk.items() ^ files().items()}
    assert not stale, "run `python -m topics.generate`"


def test_every_reference_of_the_asyncapi_document_leads_somewhere():
    document = yaml.safe_load((FOLDER / "asyncapi.yaml").read_text())
    for reference in references(document):
        if reference.startswith("#/"):
            node = document
            for step in reference.split("/")[1:]:
                assert step in node
                node = node[step]
        else:
            Draft202012Validator.check_schema(json.loads((FOLDER / reference).read_text()))


@pytest.mark.parametrize("value", examples("replies"))
def test_the_example_replies_fit_their_schema(value):
    validate(value, "reply")


@pytest.mark.parametrize("value", examples("memories"))
def test_the_example_memories_fit_their_schema_and_the_model(value):
    validate(value, "memory")
    assert value.items() <= Memory.parse(value).to_json().items()


def test_a_worker_accepts_the_example_requests_and_its_replies_fit_the_schemas(wire, profile):
    for topic, bare, default in (("messages", "message", "ingest"), ("recall", "requests/recall", "recall")):
        for value in examples(topic):
            validate(value, f"requests/{value['op']}" if "op" in value else bare)
            reply = wire.ask(topic, profile, value)
            assert reply["ok"], reply
            validate(reply, "reply")
            validate(reply["result"], f"results/{value.get('op', default)}")


def test_a_reply_names_the_filters_that_were_applied_and_the_fields_that_were_not_known(wire, profile):
    reply = wire.ask("recall", profile, {"query": "Who?", "sessionId": "general", "topK": 3})
    validate(reply, "reply")
    assert (reply["applied"], reply["ignored"]) == (["sessions"], ["topK"])
    assert "filter" in wire.ask("recall", profile, {"query": "Who?", "filter": {}})["error"]["message"]
