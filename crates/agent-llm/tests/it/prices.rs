//! Prices and limits. Describing a model calls no server.

use agent_llm::{Client, ClientBuilder, key_variables};
use agent_op::{ModelInfo, Price, Provider, Usage, Usd};
use genai_prices::{PriceRequest, UsageKey};

fn describe(builder: ClientBuilder, model: &str) -> ModelInfo {
    builder.build().unwrap().describe(&model.into())
}

#[test]
fn every_default_model_has_a_price_and_a_window() {
    let client = |name| Client::builder().variables(|it| (it == name).then(|| "k".into())).build();
    let models: Vec<_> =
        key_variables().filter_map(|it| client(it).unwrap().default_model()).collect();
    assert_eq!(models.len(), 7);
    for model in models {
        let info = describe(Client::builder(), model.as_str());
        assert!(info.price.is_some() && info.context_window.is_some(), "{model}: {info:?}");
    }
}

#[test]
fn costs_agree_with_the_tables_own_on_both_sides_of_each_tier() {
    for provider in ["anthropic", "openai"] {
        let table = genai_prices::Calculator::bundled().find_provider(Some(provider), None);
        let mut priced = 0;
        for model in table.unwrap().unwrap().models() {
            let info = describe(Client::builder(), &format!("{provider}:{}", model.id()));
            let Some(price) = info.price else { continue };
            priced += 1;
            for input_tokens in [1000, 200_000, 200_001, 272_000, 272_001, 900_000] {
                let usage = Usage {
                    input_tokens,
                    output_tokens: 500,
                    cache_read_tokens: 300,
                    cache_write_tokens: 200,
                    cost: None,
                };
                let mut counts = genai_prices::Usage::new();
                counts.insert(UsageKey::INPUT_TOKENS, input_tokens as f64);
                counts.insert(UsageKey::OUTPUT_TOKENS, 500.0);
                counts.insert(UsageKey::CACHE_READ_TOKENS, 300.0);
                counts.insert(UsageKey::CACHE_WRITE_TOKENS, 200.0);
                let request = PriceRequest::new(model.id(), &counts).with_provider_id(provider);
                let theirs = genai_prices::calculate(&request).unwrap().total_price;
                let ours = price.cost(&usage).as_f64();
                assert!((ours - theirs).abs() < 1e-8, "{model:?}, {input_tokens}: {ours} {theirs}");
            }
        }
        assert!(priced > 15, "{provider}: {priced}");
    }
}

#[test]
fn a_name_that_was_not_built_in_gets_the_same_answer_from_the_table() {
    let built_in = describe(Client::builder(), "anthropic:claude-sonnet-4-5");
    assert_eq!(built_in.price.as_ref().unwrap().tiers.len(), 1);
    assert_eq!(describe(Client::builder(), "anthropic:claude-sonnet-4-5-20250929"), built_in);
}

#[test]
fn a_familiar_name_on_an_unfamiliar_server_has_no_price() {
    let at = |url| describe(Client::builder().base_url("chat", url), "chat:gpt-5").price;
    assert!(at("https://api.openai.com/v1").is_some());
    for url in ["http://127.0.0.1:1/v1", "https://localhost/v1", "https://gateway.example/v1"] {
        assert_eq!(at(url), None, "{url}");
    }
    for model in ["anthropic:no-such-model", "openrouter:openrouter/auto", "ollama:gpt-5", "gpt-5"]
    {
        assert_eq!(describe(Client::builder(), model).price, None, "{model}");
    }
}

#[test]
fn a_named_provider_behind_a_gateway_keeps_its_prices() {
    for url in ["http://127.0.0.1:4000", "https://gateway.example/v1"] {
        let behind = |model| describe(Client::builder().base_url(model, url), model);
        for model in ["anthropic:claude-sonnet-4-5", "openai:gpt-5-2025-08-07"] {
            assert!(behind(model).price.is_some());
            assert_eq!(behind(model), describe(Client::builder(), model));
        }
        assert_eq!((behind("anthropic:qwen3").price, behind("ollama:gpt-5").price), (None, None));
    }
}

#[test]
fn what_is_given_beats_the_table() {
    let price = Price::per_million(Usd::dollars(1), Usd::dollars(2));
    let builder =
        Client::builder().price("openai:gpt-5", price.clone()).context_window("openai", 8000);
    let expected =
        ModelInfo { price: Some(price), context_window: Some(8000), max_output_tokens: 2000 };
    assert_eq!(describe(builder.clone(), "openai:gpt-5"), expected);
    assert_ne!(describe(builder.clone(), "openai:gpt-5-mini").price, expected.price);
    assert_eq!(
        describe(builder.max_output_tokens("openai", 7), "openai:gpt-5").max_output_tokens,
        7
    );
}

#[test]
fn ollama_is_assumed_to_have_its_small_default_window() {
    assert_eq!(describe(Client::builder(), "ollama:qwen3").context_window, Some(4096));
}
