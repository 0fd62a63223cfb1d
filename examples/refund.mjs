// A Node agent on the Anthropic Messages API, in a retrying job loop. With --key, the refund carries a key.
const schema = { type: "object", properties: { order: { type: "string" } }, required: ["order"] };
const tools = [{ name: "refund", description: "Refund an order.", input_schema: schema }];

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

function refund({ order }) {
  const key = process.argv.includes("--key") ? { "Idempotency-Key": `refund-${order}` } : {};
  return post(new URL("/refunds", process.env.PAYMENTS_URL), { order }, key);
}

async function job() {
  const messages = [{ role: "user", content: "Refund order A." }];
  const headers = { "x-api-key": process.env.ANTHROPIC_API_KEY, "anthropic-version": "2023-06-01" };
  for (;;) {
    const asked = { model: "claude-sonnet-4-5", max_tokens: 1000, messages, tools };
    const { content } = await post(`${process.env.ANTHROPIC_BASE_URL}/v1/messages`, asked, headers);
    const call = content.find((part) => part.type === "tool_use");
    if (!call) return content[0].text;
    const result = { type: "tool_result", tool_use_id: call.id, content: JSON.stringify(await refund(call.input)) };
    messages.push({ role: "assistant", content }, { role: "user", content: [result] });
  }
}

for (let attempt = 0; attempt < 3; attempt++) {
  try {
    console.log(await job());
    process.exit(0);
  } catch (error) {
    console.error(`The job failed: ${error.message}`);
  }
}
process.exit(1);
