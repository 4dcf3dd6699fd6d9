"""A support chat under map.yaml, with a supervisor's inbox: python -m examples.support.server"""

import asyncio
import json
import secrets
from collections import defaultdict
from pathlib import Path

import click
import uvicorn
from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import FileResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import Mount, Route

from examples.support.script import scripted_model
from examples.support.shop import Shop
from fpf_langgraph import ApprovalQueue, GuardMiddleware
from fpf_langgraph.inbox import Inbox

HERE = Path(__file__).parent
SUPERVISOR = {"id": "supervisor", "roles": ["supervisor"]}
LONGEST_MESSAGE = 2000


class Chats:
    """Runs the agent, and keeps every page that shows a chat up to date."""

    def __init__(self, agent):
        self.agent = agent
        self.pages = defaultdict(set)  # a queue of events for each open page, by chat

    async def say(self, chat, text):
        message = {"messages": [{"role": "user", "content": text}]}
        try:
            async for part, _ in self.agent.astream(message, _config(chat), stream_mode="messages"):
                if part.type != "tool" and part.text:
                    self.publish(chat, {"id": part.id, "more": part.text})
        finally:
            await self.refresh(chat)

    async def refresh(self, chat, _late_replies=()):
        """Send the whole chat. A page that was closed for a late reply gets it the same way."""
        state = await self.agent.aget_state(_config(chat))
        said = [m for m in state.values.get("messages", []) if m.type in ("human", "ai") and m.text]
        self.publish(chat, {"messages": [{"id": m.id, "by": m.type, "text": m.text} for m in said]})

    def publish(self, chat, event):
        for page in self.pages.get(chat, ()):
            page.put_nowait(event)

    async def events(self, chat):
        page = asyncio.Queue()
        self.pages[chat].add(page)
        try:
            await self.refresh(chat)
            while event := await page.get():
                yield f"data: {json.dumps(event)}\n\n"
        finally:
            self.pages[chat].discard(page)


def _config(chat):
    return {"configurable": {"thread_id": str(chat)}}


def web_app(chats, queue, token):
    """The chat, and the inbox for whoever has the token. A real app has its own sign-in."""

    async def post_message(request):
        if request.headers.get("content-type") != "application/json":  # so no other site can post
            return Response("Send JSON.", 415)
        try:
            text = (await request.json())["text"].strip()
        except (ValueError, LookupError, TypeError, AttributeError):
            return Response('Send {"text": "..."}.', 400)
        if not 0 < len(text) <= LONGEST_MESSAGE:
            return Response(f"A message has 1 to {LONGEST_MESSAGE:,} characters.", 400)
        await chats.say(str(request.path_params["chat"]), text)
        return Response(status_code=204)

    def get_events(request):
        events = chats.events(str(request.path_params["chat"]))
        return StreamingResponse(events, media_type="text/event-stream")

    def sign_in(request):
        response = RedirectResponse("/inbox/")
        response.set_cookie("supervisor", request.path_params["token"], httponly=True)
        return response

    def identify(request):
        given = request.cookies.get("supervisor", "")
        return SUPERVISOR if secrets.compare_digest(given.encode(), token.encode()) else None

    return Starlette(
        routes=[
            Route("/", lambda request: FileResponse(HERE / "chat.html")),
            Route("/chats/{chat:uuid}", get_events),
            Route("/chats/{chat:uuid}", post_message, methods=["POST"]),
            Route("/sign-in/{token}", sign_in),
            Mount("/inbox", Inbox(queue, identify=identify)),
        ],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])],
    )


class Server(uvicorn.Server):
    """Uvicorn stops only once every response has ended, so this ends the pages' streams first."""

    def __init__(self, app, port, chats):
        super().__init__(uvicorn.Config(app, port=port, log_level="warning"))
        self.chats = chats

    async def shutdown(self, sockets=None):
        for chat in self.chats.pages:
            self.chats.publish(chat, None)
        await super().shutdown(sockets)


async def serve(model, folder, port):
    folder.mkdir(parents=True, exist_ok=True)
    async with AsyncSqliteSaver.from_conn_string(str(folder / "chats.db")) as checkpointer:
        guard = GuardMiddleware(HERE / "map.yaml", actor="assistant")
        agent = create_agent(
            model,
            Shop(folder / "shop.db").tools(),
            system_prompt=(HERE / "prompt.md").read_text(encoding="utf-8").strip(),
            middleware=[guard],
            checkpointer=checkpointer,
        )
        chats, token = Chats(agent), secrets.token_urlsafe()
        queue = ApprovalQueue(guard.ledger, agent, on_reply=chats.refresh)
        click.echo(f"Chat:  http://127.0.0.1:{port}/")
        click.echo(f"Inbox: http://127.0.0.1:{port}/sign-in/{token}")
        async with queue.running():
            await Server(web_app(chats, queue, token), port, chats).serve()


@click.command(context_settings={"show_default": True})
@click.option("--model", metavar="PROVIDER:NAME", help="A live model, in place of the script.")
@click.option("--base-url", help="Where that model is served, if not by its provider.")
@click.option("--data", type=click.Path(file_okay=False, path_type=Path), default="support-data")
@click.option("--port", default=8000)
def main(model, base_url, data, port):
    """Serve a bicycle shop's support chat, and its supervisor's inbox."""
    if model:
        try:
            llm = init_chat_model(model, **({"base_url": base_url} if base_url else {}))
        except Exception as error:  # each provider has its own for a missing key
            raise click.BadParameter(str(error), param_hint="--model") from None
    else:
        click.echo("The model is scripted.")
        llm = scripted_model()
    asyncio.run(serve(llm, data, port))


if __name__ == "__main__":
    main()
