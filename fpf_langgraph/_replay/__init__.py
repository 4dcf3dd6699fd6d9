"""What a map would have made of recorded runs. Nothing here imports LangChain or LangGraph.

A file is read as `records`. Those become `transcripts` of `messages`, which go through `judging`,
or they are an `audit` log. Either way they end as `runs`, for the `summary`, `report` and `tokens`.
"""
