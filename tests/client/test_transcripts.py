"""Replays the golden transcripts against the client and the schemas."""

import json

import jsonschema
import pytest
from harness import REPOSITORY
from scripted import converse

PROTO = REPOSITORY / "proto"
TRANSCRIPTS = {path.stem: path.read_text().splitlines() for path in sorted(PROTO.glob("transcripts/*.txt"))}


def marked(name, mark):
    return [line[2:] for line in TRANSCRIPTS[name] if line.startswith(mark)]


def accepts(schema, line):
    validator = jsonschema.Draft202012Validator(json.loads((PROTO / f"{schema}.schema.json").read_text()))
    validator.check_schema(validator.schema)
    try:
        return validator.is_valid(json.loads(line))
    except json.JSONDecodeError:
        return False


def canonical(request):
    """As text, so that NaN equals itself, and with the numbers that the protocol treats as floats made floats."""
    floats = json.loads(json.dumps(request), parse_int=float)
    return json.dumps({**floats, "step": request.get("step")}, sort_keys=True)


@pytest.mark.parametrize("name", [name for name in TRANSCRIPTS if json.loads(marked(name, "=")[0])["client"]])
def test_the_client_sends_each_line_and_understands_each_reply(name):
    requests = [json.loads(line) for line in marked(name, ">")]
    replies = iter(marked(name, "<"))
    done = converse(
        f"""
        import json
        for request in map(json.loads, {marked(name, ">")!r}):
            if request["type"] == "finish":
                finish(request["reward"])
            elif should_stop(request["reward"], request["step"], request.get("metrics")):
                print(request["step"])
        """,
        lambda request: next(replies).encode() + b"\n",
    )
    assert list(map(canonical, done.requests)) == list(map(canonical, requests))
    assert next(replies, None) is None
    stops = [reply["step"] for reply in map(json.loads, marked(name, "<")) if reply["decision"] != "continue"]
    assert list(map(float, done.stdout.split())) == stops


@pytest.mark.parametrize("name", TRANSCRIPTS)
def test_the_schemas_refuse_exactly_the_requests_that_get_an_error(name):
    lines = TRANSCRIPTS[name]
    answered = [(line[2:], after[2:]) for line, after in zip(lines, lines[1:], strict=False) if after.startswith("<")]
    assert answered
    for request, reply in answered:
        assert accepts("reply", reply), reply
        assert accepts("request", request) == ("error" not in json.loads(reply)), request
