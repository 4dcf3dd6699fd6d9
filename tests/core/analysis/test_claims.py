import pytest

from fpf_core import Claim, MapError, SemanticMap, ThinkingMapTraversal, Waiver

MAP = """\
fpf: 1
start: {state: open}
transitions:
  review: {from_state: open, to_state: reviewed}
  ship: {from_state: reviewed, to_state: released, tool: deploy}
"""


@pytest.fixture
def load(tmp_path):
    def load(extra=""):
        (tmp_path / "map.yaml").write_text(MAP + extra)
        return SemanticMap.load(tmp_path / "map.yaml")

    return load


@pytest.mark.parametrize(
    ("section", "entry", "problem"),
    [
        ("claims", "{move: shp, at_most: 1}", "did you mean 'ship'"),
        ("claims", "{move: ship, only_after: reveiw}", "did you mean 'review'"),
        ("claims", "{state: releasd, always_reachable: true}", "did you mean 'released'"),
        ("claims", "{move: ship, at_mots: 1}", "did you mean 'at_most'"),
        ("claims", "{move: ship}", "say what is claimed"),
        ("claims", "{at_most: 1}", "one `move` or one `state`"),
        ("claims", "{state: open, at_most: 1}", "counts a move"),
        ("claims", "{move: ship, at_most: -1}", "at_most: "),
        ("claims", "{state: open, always_reachable: false}", "always_reachable: "),
        ("waivers", "{code: unreachable, subject: ship}", "reason: this key is required"),
        ("waivers", "{code: unreachable, subject: ship, reason: ' '}", "say why"),
        ("waivers", "{code: unreachabel, subject: ship, reason: x}", "did you mean 'unreachable'"),
        ("waivers", "{code: unreachable, subject: deplyo, reason: x}", "did you mean 'deploy'"),
    ],
)
def test_a_bad_entry_is_a_load_error_at_its_line(load, section, entry, problem):
    with pytest.raises(MapError) as caught:
        load(f"{section}:\n  one: {entry}\n")
    assert f"map.yaml:7: {section}.one" in str(caught.value)
    assert problem in str(caught.value)


def test_claims_and_waivers_leave_the_digest_alone(load):
    semantic_map = load()
    before = ThinkingMapTraversal(semantic_map).map_sha256
    semantic_map.register_claim(Claim("once", move="ship", at_most=1))
    semantic_map.register_waiver(Waiver("w", code="unreachable", subject="ship", reason="Later."))
    assert ThinkingMapTraversal(semantic_map).map_sha256 == before
