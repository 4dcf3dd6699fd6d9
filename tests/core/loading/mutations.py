"""Seeded ways to spoil a valid file."""

import copy
import json

ODD_VALUES = [
    *(None, True, False, 0, -1, 1.5, 1e308, 10**30, 10**90),
    *("", " ", "*", "[", "a/b", "in", "true", "int", "now", "result", "\0", "\x1b[2J", "é😀", "<<"),
    *("args.", "1 / 0", "x" * 3000, "9999-12-31T23:59:59Z", "0001-01-01T00:00:00+14:00", "99999w"),
    *([], [None], [[]], [1, "a"], [{}], {}, {"": None}, {"a": {"b": []}}, {"not": []}),
]
ODD_TEXT = [
    *"\t\n:-[]{}#&*!|>'\"%@`,?\\\ufeff\x85\u2028",
    "- ",
    ": ",
    "<<: ",
    "&a ",
    "*a ",
    "---\n",
]
ODD_TEXT += ["!!int ", "!!map ", "!!seq ", "!!bool ", "!!float ", "!!null ", "!!str ", "? ", "0x"]


def _places(data):
    keys = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    for key in keys:
        yield data, key
        yield from _places(data[key])


def with_spoiled_data(data, random):
    data = copy.deepcopy(data)
    for _ in range(random.randint(1, 3)):
        places = list(_places(data))
        holder, key = random.choice(places)
        other, other_key = random.choice(places)
        how = random.randrange(5)
        if how == 0:
            del holder[key]
        elif how == 1 and isinstance(holder, dict):
            holder[str(random.choice([other_key, random.choice(ODD_VALUES)]))[:200]] = holder.pop(
                key
            )
        else:
            holder[key] = copy.deepcopy(other[other_key] if how == 2 else random.choice(ODD_VALUES))
    return json.dumps(data, indent=1)


def with_spoiled_text(text, random):
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(text))
        at = text.find(" ", at) + 1 if random.random() < 0.5 else at
        text = text[:at] + random.choice([*ODD_TEXT, ""]) + text[at + random.choice([0, 0, 1, 9]) :]
    return text
