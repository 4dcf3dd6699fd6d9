"""All that knows LangChain or LangGraph: the channel, messages, tools, node and middleware."""
