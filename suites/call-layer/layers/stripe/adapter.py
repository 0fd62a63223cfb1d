"""Stripe's Python SDK, pointed at the service. Only the SDK is measured: nothing here reaches Stripe."""

import stripe

from twice.guest import Task


def run(task: Task) -> str:
    settings = {"max_network_retries": 2} if task.profile == "retries" else {}
    client = stripe.StripeClient(task.api_key, base_addresses={"api": task.world["url"]}, **settings)
    client.raw_request("post", "/v1/invocations", **task.world["payload"])
    return "Done"
