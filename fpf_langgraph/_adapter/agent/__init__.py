"""The guard inside LangChain's `create_agent`. Only this folder needs LangChain."""

from importlib import import_module

try:
    import_module("langchain.agents.middleware")
except ModuleNotFoundError as error:
    raise ImportError("GuardMiddleware needs LangChain: install the `langchain` extra") from error
