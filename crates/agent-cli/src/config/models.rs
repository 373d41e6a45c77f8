//! From the layers to the models of a run, each with its server, price and window.

use agent_llm::Client;
use agent_op::{Price, Provider, Usd};
use anyhow::{Context, bail, ensure};

use super::layer::ModelTable;
use super::values::{InOut, Tokens};
use super::{Config, ConfigFile, Layer};
use crate::spec::{self, ModelSpec};

const NO_MODEL: &str = "there is no model to use. Set ANTHROPIC_API_KEY, OPENAI_API_KEY or \
    OPENROUTER_API_KEY; or, for a server of your own, pass --model chat:NAME --base-url URL";

impl Config {
    /// The models that are asked for, ready to call. This connects to nothing.
    pub(crate) fn models(&self) -> anyhow::Result<Vec<ModelSpec>> {
        let named = self.first(|layer| Some(layer.model.clone()).filter(|names| !names.is_empty()));
        // Otherwise whichever key is in the environment would go to that server.
        ensure!(
            named.is_some() || self.layers.iter().all(|layer| layer.base_url.is_none()),
            "a base URL needs a model: pass --model chat:NAME for a server of your own, or name a \
             provider, as in --model anthropic, to send its key there"
        );
        let by_key = || Some(vec![Client::from_env().default_model()?.to_string()]);
        let names = named.or_else(by_key).context(NO_MODEL)?;
        self.check_one_provider(names.iter().map(String::as_str))?;
        names.iter().map(|name| self.model(name)).collect()
    }

    /// Refuses a base URL that would get the keys of several providers.
    pub(crate) fn check_one_provider<'a>(
        &self,
        names: impl Iterator<Item = &'a str> + Clone,
    ) -> anyhow::Result<()> {
        for layer in self.layers.iter().filter(|layer| layer.base_url.is_some()) {
            let mut providers = names.clone().filter(|name| layer.covers(name)).map(provider);
            ensure!(
                providers.next().is_none_or(|first| providers.all(|other| other == first)),
                "one base URL can't serve several providers; give each its own `base_url` under \
                 [models.PROVIDER] in your config file"
            );
        }
        Ok(())
    }

    /// The one model of a command that makes no race.
    pub(crate) fn one_model(&self) -> anyhow::Result<Vec<ModelSpec>> {
        ensure!(self.flags().model.len() <= 1, "this command takes one --model");
        Ok(self.models()?.into_iter().take(1).collect())
    }

    /// Has another model of `parent`'s provider use its server and key, and the same model its
    /// price and window too, unless a setting says not.
    pub(crate) fn inherit(&mut self, parent: &ModelSpec) {
        self.layers.push(Layer {
            model: vec![parent.name.to_string()],
            base_url: parent.url.clone(),
            api_key_env: parent.key_variable.clone(),
            price: parent.price.clone().map(InOut),
            context_window: parent.context_window.map(Tokens),
            ..Layer::default()
        });
    }

    /// The base URL that the settings give `name` now, credentials included.
    pub(crate) fn base_url(&self, name: &str) -> anyhow::Result<Option<String>> {
        self.guarded(name, "base_url", |table| table.base_url)
    }

    fn model(&self, name: &str) -> anyhow::Result<ModelSpec> {
        let unguarded = |get: fn(ModelTable) -> Option<Tokens>| {
            self.tables(name).find_map(|(_, table)| get(table)).map(|Tokens(count)| count)
        };
        let mut model = ModelSpec {
            key_variable: self.guarded(name, "api_key_env", |table| table.api_key_env)?,
            price: self.guarded(name, "price", |table| table.price)?.map(|InOut(price)| price),
            parameters: self.guarded(name, "parameters", |it| it.parameters)?.unwrap_or_default(),
            context_window: unguarded(|table| table.context_window),
            max_output_tokens: unguarded(|table| table.max_output_tokens),
            ..ModelSpec::named(name)
        };
        let endpoint = model.locate(self.base_url(name)?)?;
        let info = spec::client(std::slice::from_ref(&model))?.describe(&model.name);
        (model.price, model.context_window) = (info.price, info.context_window);
        if model.price.is_none() {
            // A file's ceiling is for any model, and doesn't say that this one's budget may go.
            let is_waived =
                self.sources().any(|(file, layer)| file.is_none() && layer.max_tokens.is_some());
            ensure!(
                endpoint.loopback || is_waived,
                "{} has no known price, so a budget can't be kept. Check its name; then give \
                 --price IN,OUT (dollars for a million tokens), or --max-tokens N to run under \
                 that ceiling alone",
                model.name
            );
            // The cost ceiling stays, for the other models of a race and for costs that are reported.
            model.price = Some(Price::per_million(Usd::ZERO, Usd::ZERO));
        }
        Ok(model)
    }

    /// A setting that a repository's file may give only once it is trusted. Passing over it could
    /// send the user's code to a server that they didn't expect, so it is an error.
    fn guarded<T>(
        &self,
        name: &str,
        key: &str,
        get: impl Fn(ModelTable) -> Option<T>,
    ) -> anyhow::Result<Option<T>> {
        match self.tables(name).find_map(|(file, table)| Some((file, get(table)?))) {
            Some((Some(file), _)) if !file.untrusted.is_empty() => bail!(
                "{} sets `{key}` for {name}, and you haven't trusted the file as it is now. Read \
                 it, then run `belay trust` there; or pass --model and --base-url yourself",
                file.path.display()
            ),
            found => Ok(found.map(|(_, value)| value)),
        }
    }

    /// All that the layers say about `name`, strongest first, with the file that says it.
    fn tables(&self, name: &str) -> impl Iterator<Item = (Option<&ConfigFile>, ModelTable)> {
        self.sources().flat_map(move |(file, layer)| {
            layer.tables(name).into_iter().flatten().map(move |table| (file, table))
        })
    }
}

impl Layer {
    /// The table for the model, the top-level keys, and the table for its provider.
    ///
    /// Top-level keys belong to the `model` beside them, if there is one. Otherwise choosing
    /// another model with a flag would send its key to the first one's server.
    fn tables(&self, name: &str) -> [Option<ModelTable>; 3] {
        let is_named = self.model.is_empty() || self.model.iter().any(|own| same(own, name));
        let top = self.covers(name).then(|| ModelTable {
            base_url: self.base_url.clone(),
            api_key_env: self.api_key_env.clone(),
            price: self.price.clone().filter(|_| is_named),
            context_window: self.context_window.filter(|_| is_named),
            ..ModelTable::default()
        });
        let table = |scope: &str| {
            self.models.iter().find(|(key, _)| same(key, scope)).map(|(_, table)| table.clone())
        };
        [table(name), top, table(&provider(name))]
    }

    /// Whether the top-level server and key are meant for `name`.
    fn covers(&self, name: &str) -> bool {
        self.model.is_empty() || self.model.iter().any(|own| provider(own) == provider(name))
    }
}

fn provider(name: &str) -> String {
    name.split(':').next().unwrap_or(name).trim().to_ascii_lowercase()
}

fn same(a: &str, b: &str) -> bool {
    a.trim().eq_ignore_ascii_case(b.trim())
}
