import pytest

from fpf_core._analysis.destructive import destructive_word, is_clearly_a_read

DESTRUCTIVE = """
    delete_records dropTable purge-cache DELETE_USER s3DeleteObject rm github.delete_repo
    bulk_delete find_and_delete cancel_order issue_refund transfer_funds shutDownHost force_push
    delete_policy cancel_plan delete_list delete_* delete_audit_log create_payout send_wire
    update_bank_details
"""
HARMLESS = """
    preview_delete list_deleted delete_preview dropdown get_refund_status refund_status undelete
    undo_delete transfer_to_human_agents delete_dry_run dryRunDelete canDelete skill payload
    archive_records close_ticket format_date model read_* get_payout create_payment_link
    send_payment_request
"""


@pytest.mark.parametrize("name", DESTRUCTIVE.split())
def test_destructive_word(name):
    assert destructive_word(name)


@pytest.mark.parametrize("name", HARMLESS.split())
def test_sounds_harmless(name):
    assert not destructive_word(name)


READS = "get_order listRefunds mcp__jira__get_issue look_up_user ls search_and_list preview_delete"
UNCLEAR = """
    get_or_create search_replace find_and_book mark_read check_in query run_sql create_list
    admin.delete.get_all listen getaway 删除 rebuild_search_index
"""


@pytest.mark.parametrize("name", [*READS.split(), *UNCLEAR.split()])
def test_what_is_clearly_a_read(name):
    assert is_clearly_a_read(name) == (name in READS.split())
