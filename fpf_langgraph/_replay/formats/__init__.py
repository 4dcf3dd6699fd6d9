"""Reads what people export as plain `messages`.

Text, calls and results are `parts`. `chat` joins them into messages, whoever the provider is, and
`envelopes` finds those in a request, a response or a graph's state. A tracing tool saves `spans`,
which repeat one another, and `traces` makes one dialogue of them.
"""
