"""A stand-in for a model. It knows a few phrases and no policy, and tries whatever is asked."""

import json
import re

from fpf_langgraph.testing import ScriptedModel, call

HELP = "I am scripted, so I understand only requests like those under the chat."
ORDER = r"(?P<order_id>[A-Z]\d\d)"
REQUESTS = {
    "cancel_order": rf"cancel.*?{ORDER}",
    "refund_order": rf"refund \$?(?P<amount>\d+(\.\d+)?).*?{ORDER}",
    "check_postcode": rf"postcode.*?{ORDER}.*?(?P<postcode>\d{{5}})",
    "change_address": rf"send.*?{ORDER} to (?P<address>.+?)\.?$",
    "get_order": ORDER,
}
# What to reply to the first of these that a tool's result holds.
REPLIES = {
    r"because of this rule: (.*?\.)(\s|$)": r"Sorry, I can't do that. \1",
    r"missing postcode": "Please give me the order's postcode first.",
    r"sent for review": "A supervisor has to approve that. You will hear from us here.",
    r"review is withdrawn": "I have withdrawn that request.",
    r"a person said no": "Sorry, the supervisor did not approve it.",
    r"no such order|does not exist|is withheld": "I can't find that order.",
    r"NOT done|Not run": "Sorry, I can't do that.",
    r"Cancelled": "It is cancelled.",
    r'"reference"': "The refund is on its way.",
    r'"delivery": "(\w+)"': r"The address is changed. It will arrive on \1.",
    r'"correct": true': "Thank you, that is the right postcode.",
    r'"correct": false': "That is not the postcode of this order.",
}


def scripted_model():
    return ScriptedModel(lambda messages: _turn([m for m in messages if m.name != "add_note"]))


def _turn(messages):
    last = next(message for message in reversed(messages) if message.type in ("human", "tool"))
    if last.type == "human":
        return _answer(last.text, messages)
    if owed := re.search(r'call (get_delivery_date) for "(\w+)"', last.text):
        return call(owed[1], order_id=owed[2])
    for pattern, reply in REPLIES.items():
        if match := re.search(pattern, last.text):
            return match.expand(reply)
    if last.name != "get_order":
        return HELP
    order, _ = json.JSONDecoder().raw_decode(last.text)
    place = f" The address is {order['address']}." if "address" in order else ""
    return f"Your {order['item']} is {order['status']}.{place}"


def _answer(request, messages):
    reviews = re.findall(r'for review as "(\w+)"', " ".join(message.text for message in messages))
    if reviews and "withdraw" in request.lower():
        return call("withdraw_review", review=reviews[-1])
    for tool, pattern in REQUESTS.items():
        if match := re.search(pattern, request, re.IGNORECASE):
            return call(tool, **match.groupdict() | {"order_id": match["order_id"].upper()})
    return "All right, I have changed nothing." if re.match(r"(?i)no\b", request) else HELP
