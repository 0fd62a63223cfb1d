"""For gunicorn. With KEY set, the refund carries a key."""

import os

from flask import Flask
from work import agent

app = Flask(__name__)


@app.post("/hook")
def hook():
    agent(key="KEY" in os.environ)
    return ""
