"""A call's life, approvals and decisions. It knows neither LangChain nor LangGraph."""
