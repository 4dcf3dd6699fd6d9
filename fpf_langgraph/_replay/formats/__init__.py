"""Reads what people export as plain `messages`.

Text, calls and results are `parts`, which `chat` joins into messages, whoever the provider is. A
tracing tool saves `spans`, often by way of `opentelemetry`. Spans repeat one another, and `traces`
makes one dialogue of them.

Whatever looks like a call is either read or named as unread. Nothing is judged on a guess.
"""
