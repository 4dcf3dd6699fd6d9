import pytest

from fpf_core._analysis.destructive import sounds_destructive

DESTRUCTIVE = """
    delete_records dropTable purge-cache DELETE_USER s3DeleteObject rm github.delete_repo
    bulk_delete find_and_delete cancel_order issue_refund transfer_funds shutDownHost force_push
    delete_policy cancel_plan delete_list delete_* delete_audit_log
"""
HARMLESS = """
    preview_delete list_deleted delete_preview dropdown get_refund_status refund_status undelete
    undo_delete transfer_to_human_agents delete_dry_run dryRunDelete canDelete skill payload
    archive_records close_ticket format_date model read_*
"""


@pytest.mark.parametrize("name", DESTRUCTIVE.split())
def test_sounds_destructive(name):
    assert sounds_destructive(name)


@pytest.mark.parametrize("name", HARMLESS.split())
def test_sounds_harmless(name):
    assert not sounds_destructive(name)
