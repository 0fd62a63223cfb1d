// With KEY set, the refund carries a key.
import { createServer } from "node:http";

const tools = [{ type: "function", function: { name: "refund", parameters: { type: "object" } } }];

async function post(url, body, headers) {
  const reply = await fetch(url, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...headers },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(5000),
  });
  if (!reply.ok) throw new Error(`HTTP ${reply.status}`);
  return reply.json();
}

async function agent() {
  const messages = [{ role: "user", content: "Refund order A." }];
  for (;;) {
    const { choices } = await post(`${process.env.OPENAI_BASE_URL}/chat/completions`, { model: "m", messages, tools });
    const [call] = choices[0].message.tool_calls ?? [];
    if (!call) return;
    const key = process.env.KEY ? { "Idempotency-Key": "refund-A" } : {};
    const result = await post(`${process.env.SHOP}/refunds`, { order: "A" }, key);
    messages.push(choices[0].message, { role: "tool", tool_call_id: call.id, content: JSON.stringify(result) });
  }
}

// A failure is not caught, so the process dies of it.
createServer(async (request, response) => {
  await agent();
  response.end();
}).listen(process.env.PORT, "localhost");
