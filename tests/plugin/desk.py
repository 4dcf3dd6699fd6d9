"""A support desk whose map has every rule of a conversation."""

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph

from fpf_langgraph import ApprovalQueue, GuardMiddleware, GuardNode, GuardState
from fpf_langgraph.testing import call
from tests.plugin.harness import Agent, map_of

DESK = """
fpf: 2
free_tools: [goodbye]
evidence:
  verified: {sources: [verify]}
  line: {sources: {tool: get_line, key: args.id}, ttl_steps: 1}
withhold:
  identity: {tool: get_customer, fields: [pin], until: verified}
rules:
  abroad: {kind: hint, about: line, condition: line.abroad, description: Offer roaming.}
commitments:
  check: {description: Look at the bill., after: bill, met_by: get_bill}
  note:
    after: {move: swap, key: args.id}
    met_by: {tool: add_note, key: args.id, call: {id: key}}
transitions:
  refill:
    tool: refill
    required_evidence: {line: args.id}
    checks: {active: {description: Only an active line gets data., condition: line.active}}
    confirm: '"Add " + string(args.gb) + " GB for $" + string(args.gb * line.price) + "?"'
  close:
    tool: close
    confirm: '"Close " + args.id + "?"'
    approval: [{when: args.id == "big"}]
  bill: {tool: bill}
  swap: {tool: swap, tell_user: '"Your SIM is " + result.sim + "."'}
  credit:
    tool: credit
    tell_user: '"You have been credited."'
    approval:
      - {background: true, expires: 2d}
      - {background: true, when: args.amount > 100, count: 2}
"""
LINE, REFILL = call("get_line", id="L1"), call("refill", id="L1", gb=2)
SWAP, CLOSE, CREDIT = call("swap", id="L1"), call("close", id="L1"), call("credit", amount=5)
IN_REVIEW = "Sent for review, and not done yet: credit."


class Desk(Agent):
    """A chat, in which the model says only what it is given to say."""

    def open(self, text=DESK, *, direct=(), back=None, condition=None, more=(), **options):
        self.line, self.errors = {"active": True, "price": 3, "abroad": False}, {}
        results = {"get_line": self.line, "swap": {"sim": "S9"}}
        results["get_customer"] = {"name": "Ada", "pin": "7731"}

        def make(name):
            def run(id: str = "", gb: int = 0, amount: int = 0):
                self.ran.append((name, *filter(None, (id, gb, amount))))
                if name in self.errors:
                    raise self.errors[name]
                return results.get(name, "ok")

            return tool(name, description=name, return_direct=name in direct)(run)

        names = "verify get_line get_customer get_bill add_note refill close bill swap credit"
        self.tools = [make(name) for name in [*names.split(), "goodbye"]]
        options = {"clock": self.clock, "on_decision": self.log} | options
        if self.kind == "middleware":
            agent = {"response_format": options.pop("response_format", None)}
            self.guard = GuardMiddleware(map_of(text), **options)
            middleware = [m if m else self.guard for m in more] or [self.guard]
            self.graph = create_agent(
                self.model,
                self.tools,
                middleware=middleware,
                checkpointer=self.checkpointer,
                **agent,
            )
            return self
        guard = self.guard = GuardNode(map_of(text), self.tools, **options)

        def model(state: GuardState):
            return {"messages": [self.model.bind_tools(guard.tools).invoke(guard.messages(state))]}

        builder = StateGraph(MessagesState).add_node(model).add_node("tools", guard)
        builder.add_edge(START, "model")
        builder.add_conditional_edges("model", condition or guard.condition)
        if back:
            builder.add_edge("tools", back)
        else:
            builder.add_conditional_edges("tools", guard.route("model"))
        self.graph = builder.compile(self.checkpointer)
        return self

    def write(self, message, *replies, config=None):
        """Return the last message's text. The model must use up its replies."""
        self.model.script[:] = replies
        reply = self.invoke({"messages": [message]}, config)["messages"][-1]
        assert not self.model.script, reply.text
        return reply.text

    def streamed(self, message, *replies):
        self.model.script[:] = replies
        events = self.stream({"messages": [message]}, stream_mode="messages")
        return "".join(m.text for m, _ in events if isinstance(m, AIMessage))

    @property
    def read(self):
        """All that the model was sent in its last request."""
        return "\n".join(f"{m.text} {getattr(m, 'tool_calls', '')}" for m in self.requests[-1])

    @property
    def requests(self):
        return self.model.requests

    @property
    def trail(self):
        return [event["event"] for event in self.guard.ledger.trail("t")]

    def decide(self, answer="approve", by="ann", *replies):
        heard = []
        self.model.script[:] = replies
        queue = ApprovalQueue(
            self.guard.ledger,
            self.graph,
            clock=self.clock,
            on_reply=lambda thread, messages: heard.extend(m.text for m in messages),
        )
        if answer:
            (ask,) = self.guard.ledger.pending()
            queue.answer(getattr(ask, answer)(), by={"id": by, "roles": []})
        queue.sweep()
        assert not queue.stuck() and not self.model.script
        return heard
