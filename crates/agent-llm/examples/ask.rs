//! Asks the default model of whichever key is set, with no interpreter.

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let client = agent_llm::Client::from_env();
    let model = client.default_model().ok_or("set ANTHROPIC_API_KEY or OPENAI_API_KEY")?;
    let reply = client.call(model, "Name a knot.", &agent_op::Sink::default()).await?;
    println!("{}", reply.whole()?.content);
    Ok(())
}
