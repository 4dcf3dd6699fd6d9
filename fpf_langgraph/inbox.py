"""The reviewer's page, to mount in an ASGI app. It needs the `inbox` extra."""

try:
    from fpf_langgraph._inbox.app import Inbox
except ModuleNotFoundError as error:
    raise ImportError("the inbox needs Starlette: pip install 'fpf-langgraph[inbox]'") from error

__all__ = ["Inbox"]
