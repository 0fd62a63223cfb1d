"""The world `standin`: the services that a user's own agent calls. The agent brings its tools."""
