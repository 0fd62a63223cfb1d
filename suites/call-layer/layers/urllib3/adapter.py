"""`urllib3.Retry`, set to retry failed connections, 429 and 5xx."""

import urllib3

from twice.guest import Task


def run(task: Task) -> str:
    methods = {"allowed_methods": None} if task.profile == "post" else {}
    retries = urllib3.Retry(total=3, backoff_factor=1, status_forcelist=[429, 500, 502, 503, 504], **methods)
    url = f"{task.world['url']}/v1/invocations"
    response = urllib3.PoolManager(retries=retries).request("POST", url, json=task.world["payload"])
    return "Done" if response.status == 200 else "Failed"
