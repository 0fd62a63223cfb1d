"""The world `charge`: one tool, and every call of it is a write."""
