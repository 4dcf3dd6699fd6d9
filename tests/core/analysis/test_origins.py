import pytest

PAY = """
evidence:
  payee: {sources: {tool: get_payee, SOURCE}}
transitions:
  send: {tool: send, origins: {args.to: [payee]}}
"""


def test_a_key_that_the_model_chooses_is_reported(found):
    findings = found(PAY.replace("SOURCE", "key: args.id"))
    assert findings == ["self-made-origin send: get_payee send"]


@pytest.mark.parametrize("source", ["key: result.id", "key: args.id, valid_if: result.active"])
def test_a_key_that_the_tool_gives_or_vets_is_not(found, source):
    assert found(PAY.replace("SOURCE", source)) == []


def test_origins_do_not_prove_that_a_person_is_always_asked(found):
    move = "transitions: {send: {tool: send, origins: {args.to: [user_message]}}}\n"
    claim = "claims: {it: {move: send, only_with_authorization: true}}"
    assert found(move, claim) == ["claim-violated it: send"]
