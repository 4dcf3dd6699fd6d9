"""What a map would have made of recorded runs. Nothing here imports LangChain or LangGraph.

records → messages → transcripts → judging ┐
records → audit ───────────────────────────┴→ runs → summary, report, tokens
"""
