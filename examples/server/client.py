"""A clerk asks for a refund and tries to approve it, and then a lead does: client.py [URL]"""

import sys

from langgraph_sdk import get_sync_client

from fpf_langgraph import pending

GRAPH = "with_middleware"


def main(url: str = "http://127.0.0.1:2024") -> None:
    clerk, lead = (
        get_sync_client(url=url, api_key=None, headers={"Authorization": f"Bearer {token}"})
        for token in ("demo-clerk-1", "demo-lead-1")
    )
    thread = clerk.threads.create()["thread_id"]
    wish = {"messages": [{"role": "user", "content": "Refund 60 on order 7"}]}
    state = clerk.runs.wait(thread, GRAPH, input=wish)

    for ask in pending(clerk.threads.get_state(thread)):
        print(ask.description)
        clerk.runs.wait(thread, GRAPH, command={"resume": ask.approve().resume})

    for ask in pending(lead.threads.get_state(thread)):
        print(f"\nclerk-1 approved: {ask.problem}")
        state = lead.runs.wait(thread, GRAPH, command={"resume": ask.approve().resume})
        print("lead-1 approved.")

    print(f"Agent: {state['messages'][-1]['content']}")


if __name__ == "__main__":
    main(*sys.argv[1:])
